"""The config keys and values of mcpbr that have no counterpart here, and what to use instead."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mcpbr_action.config.documents import Document
from mcpbr_action.util.validation import KeyPath

TWO_SERVERS = "run each server with its own config, then use `mcpbr-action compare`"
REPLAY = "give an earlier run to --baseline-results, and whatever is unchanged is replayed"
RESUME = "each trial is saved as it ends, and --resume continues a stopped run"
SAMPLE = "a sample is always seeded and spread over the repositories; `random_seed` chooses another"
FILTER = "select tasks with `filter_category` or `task_ids`"
ALERTS = "use --slack-webhook, --discord-webhook or --email-to, which report regressions"
UPLOAD = "upload the run folder, or its results.json, in a later step"
TRANSCRIPTS = "every trial's transcript, with its calls and timings, is always in the run folder"
_SEED = "models take no seed; `random_seed` fixes the sample, and --baseline-results replays earlier trials"
_PACE = "a 429 already makes all trials wait; lower `max_concurrent` to send less"
_ERRORS = "a run outlasts single errors and stops by itself when they persist; `budget` caps the cost"
_PRIVACY = "secrets are always masked; share summary.md where transcripts must stay private"

_OFF, _ON = ("false", "no", "off"), ("true", "yes", "on")


class _Unsupported(NamedTuple):
    advice: str
    harmless: tuple[Any, ...] = ()
    """The values that ask for nothing, beside an empty one."""


# These change what is measured, or what may be shown.
_REFUSED = {
    "comparison_mode": _Unsupported(TWO_SERVERS, _OFF),
    "mcp_server_a": _Unsupported(TWO_SERVERS),
    "mcp_server_b": _Unsupported(TWO_SERVERS),
    "sampling_strategy": _Unsupported(SAMPLE, ("sequential", "random", "stratified")),
    "stratify_field": _Unsupported(SAMPLE, ("repo",)),
    "filter_difficulty": _Unsupported(f"{FILTER}, and CyberGym's level with `cybergym_level`"),
    "filter_tags": _Unsupported(FILTER),
    "thinking_budget": _Unsupported("remove it, and the agent thinks as it does by default"),
    "volumes": _Unsupported("the server starts in a copy of this folder; add to it with `mcp_server.build`"),
    "sandbox": _Unsupported("tasks run with no key, and by default no network; see `mcp_server.network`"),
    "prompt_security": _Unsupported("use `checks`, which looks for injected instructions in the server"),
    "redaction_level": _Unsupported(_PRIVACY, ("none",)),
    "exclude_result_fields": _Unsupported(_PRIVACY),
}
# These say where a run happens, and what is done with its results.
_IGNORED = {
    "cache_enabled": _Unsupported(REPLAY, _OFF),
    "cache_dir": _Unsupported(REPLAY),
    "disable_logs": _Unsupported(TRANSCRIPTS, _OFF),
    "enable_profiling": _Unsupported(TRANSCRIPTS, _OFF),
    "infrastructure": _Unsupported(
        "point DOCKER_HOST at another engine, or use --shard", ({"mode": "local"},)
    ),
    "audit_enabled": _Unsupported(TRANSCRIPTS, _OFF),
    "audit_log_file": _Unsupported("use --log-file"),
    "wandb_enabled": _Unsupported(UPLOAD, _OFF),
    "wandb_project": _Unsupported(UPLOAD, ("mcpbr",)),
    "cloud_storage": _Unsupported(UPLOAD),
    "notify_slack_webhook": _Unsupported(ALERTS),
    "notify_discord_webhook": _Unsupported(ALERTS),
    "notify_email": _Unsupported(ALERTS),
    "slack_bot_token": _Unsupported(ALERTS),
    "slack_channel": _Unsupported(ALERTS),
    "github_token": _Unsupported("the Action posts the report, with its input `github-token`"),
    "notify_progress_interval": _Unsupported("-v prints a line for each trial", ("0",)),
    "notify_progress_time_minutes": _Unsupported("-v prints a line for each trial", ("0",)),
    "rate_limit_rpm": _Unsupported(_PACE),
    "rate_limit_strategy": _Unsupported(_PACE, ("adaptive",)),
    "global_seed": _Unsupported(_SEED),
    "deterministic_mode": _Unsupported(_SEED, _OFF),
    "record_environment": _Unsupported("results.json always has the commit, versions and settings", _OFF),
    "data_retention_days": _Unsupported("delete old run folders, or set the repository's artifact retention"),
    "continue_on_error": _Unsupported(_ERRORS, _ON),
    "max_failures": _Unsupported(_ERRORS),
    "checkpoint_interval": _Unsupported(RESUME, ("1",)),
    "resume_from_checkpoint": _Unsupported(RESUME),
}
_SERVER = {"setup_only": _Unsupported("a server must run; have it serve what `setup_command` made", _OFF)}


def without_mcpbr_keys(document: Document) -> dict[str, Any]:
    """The config less mcpbr's keys. Raises UsageError for one that would change the result."""
    data = _sifted(document, document.data, _REFUSED, ())
    if isinstance(server := data.get("mcp_server"), dict):
        data["mcp_server"] = _sifted(document, server, _SERVER, ("mcp_server",))
    return {key: value for key, value in data.items() if key not in _IGNORED}


def ignored_keys(document: Document) -> list[str]:
    """A line for each of mcpbr's keys that asks for something, and is passed over."""
    return [
        str(document.error([key], f"mcpbr's `{key}` has no effect: {_IGNORED[key].advice}."))
        for key in _asking(document.data, _IGNORED)
    ]


def _sifted(
    document: Document, section: dict[str, Any], keys: Mapping[str, _Unsupported], path: KeyPath
) -> dict[str, Any]:
    for key in _asking(section, keys):
        raise document.error([*path, key], f"mcpbr's `{key}` is not supported: {keys[key].advice}.")
    return {key: value for key, value in section.items() if key not in keys}


def _asking(section: dict[str, Any], keys: Mapping[str, _Unsupported]) -> list[str]:
    return [
        key
        for key, value in section.items()
        if key in keys and _plain(value) not in (None, "", [], {}, *keys[key].harmless)
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return value.lower() if isinstance(value, str) else value
