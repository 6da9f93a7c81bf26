"""A pack's own commands: `setup`, `command` and `teardown`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import anyio

from mcpbr_action.sandbox.interface import CommandResult, Sandbox
from mcpbr_action.tasks.verifier_steps import step
from mcpbr_action.util.concurrency import with_grace
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import fill

# A cancelled job has only seconds left, and still has its results to save.
_SECONDS_ONCE_CANCELLED = 3
_MOST_NOTES = 3


@dataclass(frozen=True)
class ScenarioShell:
    env: Mapping[str, str] = field(repr=False)

    async def step(self, sandbox: Sandbox, key: str, script: str) -> None:
        """Raises InfraError if it fails."""
        doing = f"The scenario's `{key}`"
        await step(sandbox, doing, _in_the_folder(script), env=self._variables(sandbox), brief=False)

    async def run(self, sandbox: Sandbox, script: str, timeout: float) -> CommandResult:
        script = f"set -e\n{_in_the_folder(script)}"
        return await sandbox.run(script, timeout=timeout, env=self._variables(sandbox))

    def _variables(self, sandbox: Sandbox) -> dict[str, str]:
        folder = sandbox.workspace.path if sandbox.workspace else sandbox.workdir
        return {name: fill(value, {"workdir": folder}) for name, value in self.env.items()}


class Teardowns:
    """One that fails costs no trial its result, for it may only miss what the agent failed to make."""

    def __init__(self) -> None:
        self._failures: dict[str, str] = {}

    async def run(self, task_id: str, shell: ScenarioShell, scripts: Sequence[str], sandbox: Sandbox) -> None:
        async def each_in_turn() -> None:
            for script in scripts:
                try:
                    await shell.step(sandbox, "teardown", script)
                except InfraError as failure:
                    self._failures[task_id] = str(failure)
                except anyio.get_cancelled_exc_class():
                    self._failures[task_id] = "The run ended before its `teardown` did."
                    raise

        await with_grace(each_in_turn, _SECONDS_ONCE_CANCELLED)

    def notes(self) -> Iterator[str]:
        for task_id, failure in sorted(self._failures.items())[:_MOST_NOTES]:
            yield f"`{task_id}` may have left something behind for later trials. {failure}"


def _in_the_folder(script: str) -> str:
    """Only the shell knows where the folder really is."""
    return "workdir=$PWD\n" + re.sub(r"\$?\{workdir\}", "${workdir}", script)
