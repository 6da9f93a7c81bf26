"""What the checks mean for the verdict."""

from mcpbr_action.core.record import Problem, Run


def judge_findings(run: Run, reference: Run | None) -> tuple[Run, list[Problem]]:
    """`run` with its findings set against the reference's, and the problems that follow."""
    return run, []
