"""Made-up runs on which a user's template is tried before anything is spent."""

from datetime import UTC, datetime

from mcpbr_action.record.base import Location, Origin
from mcpbr_action.record.run import (
    Comparison,
    Finding,
    Lift,
    Metadata,
    Problem,
    Run,
    Summary,
    TaskChange,
    TaskResult,
    ToolTotals,
    Totals,
)
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.record.trial import ARMS, ArmResult, Tally, Trial


def runs() -> dict[str, Run]:
    """The fullest and the barest run, each under the words that say so in a message."""
    when, where = datetime.fromtimestamp(0, UTC), Location(path="sample")
    metadata = Metadata(timestamp=when, version="0", config_location=where)
    origin = Origin(timestamp=when, commit="0" * 40, ref="main", url="https://example.com")
    totals = Totals(total=1, cost_per_task=0, cost_per_resolved=0)
    mcp, baseline = (
        ArmResult(trials=[Trial(task_id="task", arm=arm, number=1, outcome="failed")]) for arm in ARMS
    )
    full = Run(
        metadata=metadata.model_copy(update=dict(origin)),
        problems=[Problem(kind="regression", title="1 task regressed")],
        notes=["A note."],
        summary=Summary(
            mcp=totals,
            baseline=totals,
            lift=Lift(points=0, low=-1, high=1, tasks=1, reading="cannot tell", tasks_needed=2),
            tools=[ToolTotals(name="tool", calls=1, errors=0, share_of_trials=1)],
            server_use=Tally(passed=1, total=1),
        ),
        comparison=Comparison(
            reference=origin,
            totals=totals,
            tool_tokens=1,
            tasks=[TaskChange(task_id="task", change="regressed")],
        ),
        server=ServerInfo(tools=[Tool(name="tool", input_schema={})]),
        findings=[Finding(rule="rule", severity="note", tool="tool", message="Found.", fix="Fix.")],
        tasks=[TaskResult(instance_id="task", fingerprint="", location=where, mcp=mcp, baseline=baseline)],
    )
    dead_server = Problem(kind="server", title="The server would not start", log="A log.")
    bare = Run(metadata=metadata, problems=[dead_server])
    return {"": full, " on a run with no reference, no server and no scores": bare}
