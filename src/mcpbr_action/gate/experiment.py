"""The experiment: everything but the server that decides a task's result.

The gate, `--resume` and the Action's choice of a reference all ask here whether two runs share one.
"""

import hashlib
import re
from collections.abc import Mapping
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
    *("task_network", "agent_network"),
    *("task_ids", "exclude_task_ids", "filter_category", "sample_size", "random_seed"),
)
"""The rest of it: which tasks there are, and what goes into their fingerprints."""
FIXED_WITHIN_A_RUN = ("mcp_server", "provider", "trials", "replay", "resources", "use_prebuilt_images")
"""Two runs may differ in these and be compared, but one run cannot change them midway."""
FREE = ("budget", "max_concurrent", "deadline_minutes", "output_dir", "gate", "checks", "prices")
"""These say how much may be done and how it is judged, not what is measured."""

_INCIDENTAL = re.compile(
    "budget|prices|max_concurrent|deadline_minutes|shard|resume|fresh|docker|id|fail_on|accept|verbose"
    "|output(_dir|_junit|_html)?|report|log_(file|dir)|comment_template|fix"
    "|(anthropic|openai|gemini)_api_key|github_token"
    "|(slack|discord)_webhook|email_(to|from)|smtp_(host|port|user|password)"
)
"""The keys, flags and inputs that leave a complete run as good a reference as it was."""
_SURROUNDINGS = {
    "config",
    "variables",
    "anthropic_base_url",
    "openai_base_url",
    "image",
    "reference",
    "working_directory",
}
"""These override nothing in the config, so only another run can show that they are unusual."""

_RECORDED_BY_MCPBR = ("model", "agent_harness")


def differing_conditions(now: Metadata, before: Metadata) -> list[str]:
    """With any of these, a difference between the two runs need not be the server's doing."""
    names = _RECORDED_BY_MCPBR if MCPBR in (now.version, before.version) else CONDITIONS.values()
    return [name for name in names if getattr(now.config, name) != getattr(before.config, name)]


def is_same_task(fingerprint: str, before: TaskResult) -> bool:
    """mcpbr's results have no fingerprints, so there the id has to do."""
    return not (fingerprint and before.fingerprint) or fingerprint == before.fingerprint


def departures(written: "Config", used: "Config", given: Mapping[str, object]) -> dict[str, object]:
    """What a run was told beside its `written` config. `given` has its flags, inputs and variables by name.

    Whatever is not known to be incidental counts, so a new key, flag or input needs no entry here.
    """
    before, now = written.model_dump(mode="json"), used.model_dump(mode="json")
    found = {name: value for name, value in given.items() if value and name not in now}
    found |= {key: value for key, value in now.items() if value != before[key]}
    return {name: value for name, value in found.items() if not _INCIDENTAL.fullmatch(name)}


def fingerprint_of(found: Mapping[str, object]) -> str:
    """Slow to compute, because it is published and a variable may be a secret under a plain name."""
    return hashlib.scrypt(digest(found).encode(), salt=b"mcpbr-action", n=2**14, r=8, p=1, dklen=8).hex()


def is_narrowed(found: Mapping[str, object], usual: str | None) -> bool:
    """Whether a manual run with these departures is another experiment than the branch's own.

    `usual` is the fingerprint of the reference's departures, and None if there is no good reference.
    """
    if usual is None:
        return not found.keys() <= _SURROUNDINGS
    return fingerprint_of(found) != usual


def fixed_parts(run: Run, config: "Config", redact: Redactor) -> dict[str, str]:
    """Fingerprints of what a run must keep if it is to be resumed, each under its name in a message."""
    settings = run.metadata.config
    return {
        # Without its secrets, which a second attempt may be given anew.
        "the config": digest(redact(config.model_dump(mode="json", exclude=set(FREE)))),
        "the agent": digest(settings.model, settings.agent_harness, settings.agent_version),
        "the tasks": digest([(task.instance_id, task.fingerprint) for task in run.tasks]),
    }
