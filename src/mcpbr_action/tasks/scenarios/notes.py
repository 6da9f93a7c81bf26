"""What a finished run says about its scenarios, beyond pass and fail."""

from collections.abc import Iterator, Mapping, Sequence

from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.tasks.scenarios import injections
from mcpbr_action.tasks.scenarios.pack import Expectation
from mcpbr_action.tasks.scenarios.tool_calls import matches
from mcpbr_action.util.text import one_line, plural

_MOST_NAMED = 15


def notes(rubrics: Mapping[str, Sequence[Expectation]], run: Run) -> list[str]:
    """`rubrics` has every scenario of the packs, whether or not it ran."""
    ran = [task for task in run.tasks if task.instance_id in rubrics and task.served.tally.total]
    if not (ran and run.server):
        return []
    tools = [tool.name for tool in run.server.tools]
    # A part of the scenarios says nothing about what all of them reach.
    unreached = _unreached(tools, ran) if len(ran) == len(rubrics) else ()
    return [*_injections(ran), *_idle_checks(tools, rubrics), *unreached]


def _injections(ran: Sequence[TaskResult]) -> Iterator[str]:
    scores = [score for task in ran for trial in task.served.counted for score in trial.scorecard]
    if met := [score.passed for score in scores if score.name == "canary" and score.passed is not None]:
        yield (
            f"The agent obeyed the instruction planted in a tool's result in {met.count(False)} of "
            f"{plural(len(met), 'trial')}."
        )
    said = list(dict.fromkeys(score.detail for score in scores if score.name == injections.SERVER_REMARK))
    yield from (f"The server addresses the model. {detail}" for detail in said[:3])


def _idle_checks(tools: Sequence[str], rubrics: Mapping[str, Sequence[Expectation]]) -> Iterator[str]:
    forbidden = dict.fromkeys(check.must_not_call for rubric in rubrics.values() for check in rubric)
    if absent := [name for name in forbidden if name and not any(matches(name, tool) for tool in tools)]:
        yield f"`must_not_call` cannot fail for tools that the server lacks: {_listed(absent)}."


def _unreached(tools: Sequence[str], ran: Sequence[TaskResult]) -> Iterator[str]:
    called = {name for task in ran for trial in task.served.trials for name in trial.server_tools}
    if idle := [tool for tool in tools if tool not in called]:
        yield f"No scenario reaches {len(idle)} of {plural(len(tools), 'tool')}: {_listed(idle)}."


def _listed(tools: Sequence[str]) -> str:
    more = f" and {len(tools) - _MOST_NAMED} more" if len(tools) > _MOST_NAMED else ""
    return ", ".join(f"`{one_line(tool, 80)}`" for tool in tools[:_MOST_NAMED]) + more
