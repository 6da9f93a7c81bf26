"""A pack's own commands: `setup`, `command` and `teardown`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import anyio

from mcpbr_action.config.needed_variables import declared_variables
from mcpbr_action.config.project import Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.without_secrets import without_secrets
from mcpbr_action.sandbox.interface import CommandResult, Sandbox
from mcpbr_action.server.commands import task_variables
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


class Shells:
    """Where the server has only dummies, so do the commands. Else each `teardown` would reach the account."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_sealed = project.config.mcp_server.is_sealed_in_trials and not project.is_recording

    def given(self, env: Mapping[str, str]) -> ScenarioShell:
        if not self._is_sealed:
            return ScenarioShell(task_variables(self._project.config.mcp_server, env))
        return ScenarioShell(
            {**(task_variables(self._with_dummies, env) if env else {}), "MCPBR_SEALED": "1"}
        )

    @cached_property
    def _with_dummies(self) -> ServerConfig:
        project, checkout = self._project, self._project.checkout
        return without_secrets(
            project, project.config.mcp_server, checkout, declared_variables(checkout)
        ).config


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
