"""A task: a prompt, an optional sandbox and a verifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mcpbr_action.core.containers import Engine, Environment, Sandbox
from mcpbr_action.core.record import Location
from mcpbr_action.core.transcript import Transcript
from mcpbr_action.core.trial import Arm, Tally


@dataclass(frozen=True)
class Attempt:
    """What an agent left behind."""

    arm: Arm
    transcript: Transcript
    sandbox: Sandbox | None
    start: str
    """What `Verifier.prepare` returned for this trial."""
    engine: Engine
    """For grading in a fresh container."""


@dataclass(frozen=True)
class Grade:
    passed: bool
    reason: str = ""
    failing_tests: Sequence[str] = ()
    test_counts: Mapping[str, Tally] = field(default_factory=dict)
    patch: bytes = b""
    patch_applied: bool = False
    files: Mapping[str, str] = field(default_factory=dict)
    """Evidence to keep in the trial's folder, by file name."""


class Verifier(Protocol):
    """One object serves all of a task's trials at once, so it keeps no state."""

    async def prepare(self, sandbox: Sandbox) -> str:
        """Ready a fresh sandbox for the agent. The result comes back as `Attempt.start`."""

    async def grade(self, attempt: Attempt) -> Grade:
        """Raises InfraError when there is no evidence either way; it may then be called again."""

    async def solve(self, sandbox: Sandbox) -> bool:
        """Apply the reference solution in place of an agent. False if the task has none."""


@dataclass(frozen=True)
class Task:
    id: str
    statement: str
    """The problem in its author's words: `{problem_statement}` in a prompt."""
    verifier: Verifier
    fingerprint: str
    location: Location
    prompt: str = "{problem_statement}"
    """The suite's own wording around the statement. `agent_prompt` replaces it."""
    environment: Environment | None = None
    shell_setup: str = ""
    """Runs before each of the agent's commands, for example to enter a conda environment."""
    timeout: float | None = None
    """The agent's time, if the task sets one."""
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """For the server's arguments, beside `workdir` and `instance_id`."""


@dataclass(frozen=True)
class Suite:
    tasks: Sequence[Task]
    dataset: str | None = None
    answers: Sequence[Path] = ()
    """Local files and folders that hold solutions or tests. The server's copy leaves them out."""
