"""The experiment: everything but the server that decides a task's result.

The gate, `--resume` and the Action's choice of a reference all ask here whether two runs share one.
"""

from typing import TYPE_CHECKING

from mcpbr_action.record.run import MCPBR, Metadata, Run, TaskResult
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.secrets import Redactor

if TYPE_CHECKING:
    from mcpbr_action.config.settings import Config

# Each key of the config is in one of these four groups.
CONDITIONS = {
    "model": "model",
    "agent_harness": "agent_harness",
    "claude_code_version": "agent_version",
    "tool_search": "tool_search",
    "agent_prompt": "agent_prompt",
    "timeout_seconds": "timeout_seconds",
    "max_iterations": "max_iterations",
}
"""The part of the experiment that all tasks share, each with the name under which a run records it."""
TASK_KEYS = (
    *("benchmark", "dataset", "scenarios", "cybergym_level", "image_source", "eval_timeout_seconds"),
    *("task_ids", "exclude_task_ids", "filter_category", "sample_size", "random_seed"),
)
"""The rest of it: which tasks there are, and what goes into their fingerprints."""
FIXED_WITHIN_A_RUN = ("mcp_server", "provider", "trials", "replay", "resources", "use_prebuilt_images")
"""Two runs may differ in these and be compared, but one run cannot change them midway."""
FREE = ("budget", "max_concurrent", "deadline_minutes", "output_dir", "gate", "checks", "prices")
"""These say how much may be done and how it is judged, not what is measured."""

_RECORDED_BY_MCPBR = ("model", "agent_harness")


def differing_conditions(now: Metadata, before: Metadata) -> list[str]:
    """With any of these, a difference between the two runs need not be the server's doing."""
    names = _RECORDED_BY_MCPBR if MCPBR in (now.version, before.version) else CONDITIONS.values()
    return [name for name in names if getattr(now.config, name) != getattr(before.config, name)]


def is_same_task(fingerprint: str, before: TaskResult) -> bool:
    """mcpbr's results have no fingerprints, so there the id has to do."""
    return not (fingerprint and before.fingerprint) or fingerprint == before.fingerprint


def is_same_experiment(one: "Config", other: "Config") -> bool:
    """The same question for two runs that have not begun."""
    return all(getattr(one, key) == getattr(other, key) for key in (*CONDITIONS, *TASK_KEYS))


def fixed_parts(run: Run, config: "Config", redact: Redactor) -> dict[str, str]:
    """Fingerprints of what a run must keep if it is to be resumed, each under its name in a message."""
    settings = run.metadata.config
    return {
        # Without its secrets, which a second attempt may be given anew.
        "the config": digest(redact(config.model_dump(mode="json", exclude=set(FREE)))),
        "the agent": digest(settings.model, settings.agent_harness, settings.agent_version),
        "the tasks": digest([(task.instance_id, task.fingerprint) for task in run.tasks]),
    }
