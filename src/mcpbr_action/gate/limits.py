"""The figures that a config's `gate` section sets limits on."""

from collections.abc import Iterator

from mcpbr_action.record.run import Problem, Run


def broken_limits(run: Run) -> Iterator[Problem]:
    gate, served, lift = run.metadata.gate, run.summary.mcp, run.summary.lift
    if gate.min_pass_rate is not None and served and served.total and served.rate < gate.min_pass_rate:
        yield _over(
            "The pass rate is too low", f"{served.rate:.1%}", "min_pass_rate", f"{gate.min_pass_rate:.1%}"
        )
    if gate.min_lift is not None and lift and round(lift.points, 6) < gate.min_lift:
        yield _over("The lift is too small", f"{lift.points:+.1f} points", "min_lift", f"{gate.min_lift:+g}")
    own = run.comparison.token_growth if run.comparison else None
    if own is None or own <= 0 or gate.max_token_increase is None:
        return
    total = (1 + run.history.earlier_token_growth) * (1 + own) - 1
    if round(total, 9) > gate.max_token_increase:
        measured = f"{total:+.1%}" + (f", of which this change adds {own:+.1%}" if total - own > 5e-4 else "")
        problem = _over(
            "Tokens per task grew too much", measured, "max_token_increase", f"{gate.max_token_increase:.1%}"
        )
        yield problem.model_copy(update={"acceptable": True})


def _over(title: str, measured: str, key: str, limit: str) -> Problem:
    return Problem(kind="limit", title=title, detail=f"It is {measured}, and `gate.{key}` is {limit}.")


def tokens_are_still_too_many(run: Run) -> bool:
    """Earlier changes took them past the limit, and nobody has accepted that."""
    limit = run.metadata.gate.max_token_increase
    failed = any(problem.kind == "limit" and problem.acceptable for problem in run.problems)
    return limit is not None and round(run.history.token_growth, 9) > limit and not failed


def unapplied_limits(run: Run) -> list[str]:
    """A limit with nothing to measure it on must not seem to have held."""
    measured = {
        "min_pass_rate": run.summary.mcp,
        "min_lift": run.summary.lift,
        "max_token_increase": run.comparison and run.comparison.token_growth is not None,
    }
    return [
        key
        for key, figure in measured.items()
        if getattr(run.metadata.gate, key) is not None and not (run.complete and figure) and not run.shard
    ]
