"""The user's `build` and `setup_command`, and the server's variables, wherever it runs."""

import re
import shlex
from collections.abc import Mapping

from mcpbr_action.config.project import VARIABLE
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.server.blame import fault_or_outage
from mcpbr_action.server.interface import RunScript, ServedTask
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip, fill

_LOG_CHARACTERS = 20_000
_GUESSED = "This build follows the project's lock file. For another, or for `none`, set `mcp_server.build`."
_FOR_PACKAGE_MANAGERS = re.compile(
    r"(?i:npm|pnpm_config|yarn|corepack|pip|uv|poetry|cargo)_.+|GOPROXY|NODE_AUTH_TOKEN|(?i:https?|no)_(?i:proxy)"
)


def _filled(env: Mapping[str, str], values: dict[str, str]) -> dict[str, str]:
    return {name: fill(value, values) for name, value in env.items()}


def task_variables(config: ServerConfig, env: Mapping[str, str]) -> dict[str, str]:
    """A task's own, with the server's in them. So in the seal they hold dummies, as the server's do."""
    return {
        name: VARIABLE.sub(lambda found: config.env.get(found[1]) or found[2] or "", value)
        for name, value in env.items()
    }


def variables(config: ServerConfig, task: ServedTask | None, values: dict[str, str]) -> dict[str, str]:
    named = ("instance_id", "repo", "repo_name", "base_commit")
    about_the_task = {f"MCPBR_{name.upper()}": values[name] for name in named if name in values}
    return about_the_task | _filled(config.env | task_variables(config, task.env if task else {}), values)


def build_variables(config: ServerConfig, values: dict[str, str]) -> dict[str, str]:
    env = _filled(config.env, values)
    if config.build_is_guessed:
        # Nobody asked for it to have the server's secrets, or its `NODE_ENV=production`.
        env = {name: value for name, value in env.items() if _FOR_PACKAGE_MANAGERS.fullmatch(name)}
    return env


async def build(run: RunScript, config: ServerConfig, values: dict[str, str], redact: Redactor) -> None:
    seconds, env = config.build_timeout_ms / 1000, build_variables(config, values)
    # As in a workflow's `run`, the first line that fails ends it.
    result = await run(f"set -e; {config.build}", timeout=seconds, env=env)
    log = clip(redact(result.output), _LOG_CHARACTERS)
    if config.build_is_guessed:
        log = f"{_GUESSED}\n$ {clip(config.build or '', 400)}\n{log}"
    if result.timed_out:
        raise ServerFault(
            f"The server's build did not finish within {seconds:g} s (`build_timeout_ms`).", log
        )
    if result.exit_code != 0:
        raise fault_or_outage(f"The server's build exited with status {result.exit_code}.", log)


async def set_up(
    run: RunScript, config: ServerConfig, values: dict[str, str], env: dict[str, str], redact: Redactor
) -> None:
    if not (command := config.setup_command):
        return
    quoted = {name: shlex.quote(value) for name, value in values.items()}
    result = await run(fill(command, quoted), timeout=config.setup_timeout_ms / 1000, env=env)
    if result.exit_code:
        ending = (
            "timed out (`setup_timeout_ms`)" if result.timed_out else f"exited with status {result.exit_code}"
        )
        raise ServerFault(f"The server's `setup_command` {ending}.", redact(result.output))


def placeholders(task: ServedTask | None, sandbox: Sandbox | None, scratch: str) -> dict[str, str]:
    workspace = sandbox.workspace if sandbox else None
    return {
        **(task.placeholders if task else {}),
        "workdir": workspace.path if workspace else scratch,
        "instance_id": task.id if task else "no-task",
    }
