"""The limits that a user sets on a run's figures. None is on time, which differs between runners."""

from collections.abc import Iterator

from mcpbr_action.record.run import Problem, Run


def broken_limits(run: Run) -> Iterator[Problem]:
    gate, served, lift = run.metadata.gate, run.summary.mcp, run.summary.lift
    growth = run.comparison.token_growth if run.comparison else None
    if gate.min_pass_rate is not None and served and served.total and served.rate < gate.min_pass_rate:
        yield _problem(
            "The pass rate is too low", f"{served.rate:.1%}", "min_pass_rate", f"{gate.min_pass_rate:.1%}"
        )
    if gate.min_lift is not None and lift and round(lift.points, 6) < gate.min_lift:
        yield _problem(
            "The lift is too small", f"{lift.points:+.1f} points", "min_lift", f"{gate.min_lift:+g}"
        )
    if gate.max_token_increase is not None and growth is not None and growth > gate.max_token_increase:
        yield _problem(
            "Tokens per task grew too much",
            f"{growth:+.1%}",
            "max_token_increase",
            f"{gate.max_token_increase:.1%}",
        )


def _problem(title: str, measured: str, key: str, limit: str) -> Problem:
    return Problem(kind="limit", title=title, detail=f"It is {measured}, and `gate.{key}` is {limit}.")
