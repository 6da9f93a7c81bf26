"""The verifiers' own commands, whose failure is never the agent's."""

from collections.abc import Mapping

from mcpbr_action.sandbox.interface import CommandResult, Sandbox
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import clip, one_line

STEP_TIMEOUT = 600
MAX_OUTPUT = 64_000_000
MAX_SAVED_LOG = 2_000_000


class UnsoundTask(InfraError):
    """The task's own files keep it from being graded. A run has an error; `validate` blames the task."""


async def step(
    sandbox: Sandbox,
    doing: str,
    script: str,
    *,
    env: Mapping[str, str] | None = None,
    user: str | None = None,
    stdin: bytes | None = None,
    brief: bool = True,
) -> CommandResult:
    """Run `script` until a command fails. `doing` names the phase in the error."""
    result = await sandbox.run(
        f"set -e\n{script}",
        timeout=STEP_TIMEOUT,
        env=env,
        user=user,
        stdin=stdin,
        max_output=MAX_OUTPUT,
        brief=brief,
    )
    if result.timed_out:
        raise InfraError(f"{doing} took more than {STEP_TIMEOUT} s.", saved_log(result))
    if result.exit_code:
        raise InfraError(
            f"{doing} failed with status {result.exit_code}: {last_line(result)}", saved_log(result)
        )
    return result


def last_line(result: CommandResult) -> str:
    return one_line(result.output.strip().rpartition("\n")[2]) or "no output"


def saved_log(result: CommandResult) -> str:
    return clip(result.output, MAX_SAVED_LOG)
