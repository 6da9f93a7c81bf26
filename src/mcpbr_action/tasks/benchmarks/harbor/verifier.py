"""Harbor's way of grading: the tests arrive once the agent has stopped, and write a reward."""

import json
import math
import secrets
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.sandbox.interface import CommandResult, Sandbox
from mcpbr_action.tasks.benchmarks.harbor.network import Network, could_not_download
from mcpbr_action.tasks.task import Attempt, Grade, Verifier
from mcpbr_action.tasks.verifier_steps import UnsoundTask, last_line, saved_log, step
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import one_line

_ROOT = "0"
_REWARDS = "/logs/verifier"
# busybox's `timeout` outlives the script that it watched by up to a second.
_LIST_PROCESSES = """
for process in /proc/[0-9]*; do
    { read -r stat <"$process/stat"; } 2>/dev/null || continue
    case $stat in *") Z "* | *" (timeout) "*) ;; *) echo "${process#/proc/}" ;; esac
done
"""


@dataclass(frozen=True)
class Script:
    """A task's tests/ or solution/, and how to run it."""

    files: Mapping[str, bytes]
    env: Mapping[str, str]
    user: str | None
    timeout: float

    async def run(self, sandbox: Sandbox, folder: str, entry: str, rewards: str = _REWARDS) -> CommandResult:
        doing = f"Copying {folder}"
        await step(sandbox, doing, f"rm -rf {folder} {rewards}; mkdir -p -m 777 {rewards}", user=_ROOT)
        await sandbox.write(
            {
                f"{folder}/{name}": content.replace(_REWARDS.encode(), rewards.encode())
                for name, content in self.files.items()
            }
        )
        await step(sandbox, doing, f"chmod -R a+rx {folder}", user=_ROOT)
        return await sandbox.run(f"{folder}/{entry}", timeout=self.timeout, env=self.env, user=self.user)


@dataclass(frozen=True)
class HarborVerifier(Verifier):
    tests: Script
    solution: Script
    workspace_files: Path | None = None
    """Copied into the working directory, for a task that has a ready image."""
    network: Network | None = None

    async def prepare(self, sandbox: Sandbox) -> str:
        """Returns the processes that are not the agent's."""
        doing = "Preparing the task"
        if self.network:
            await self.network.prepare(sandbox)
        script = f"mkdir -p -m 777 /logs/agent /logs/artifacts {_REWARDS}"
        if self.workspace_files:
            await sandbox.upload(self.workspace_files, sandbox.workdir)
            owner = await step(sandbox, doing, 'echo "$(id -u):$(id -g)"')
            script += f"\nchown -R {shlex.quote(owner.output.strip())} ."
        return (await step(sandbox, doing, script + _LIST_PROCESSES, user=_ROOT)).output

    async def solve(self, sandbox: Sandbox) -> bool:
        if "solve.sh" not in self.solution.files:
            return False
        # As with an agent, only the tests say whether it worked.
        await self.solution.run(sandbox, "/solution", "solve.sh")
        return True

    async def grade(self, attempt: Attempt) -> Grade:
        sandbox = attempt.sandbox
        assert sandbox is not None
        rewards = _REWARDS
        if await _left_processes(sandbox, attempt.start):
            # They may be the service that the task asked for, so they live on, and the reward moves
            # to where they do not expect it. The same length keeps binary files whole.
            rewards = f"/logs/{secrets.token_hex(4)}"
        result = await self._run_tests(sandbox, rewards)
        files = {"test-output.txt": saved_log(result)}
        if result.timed_out:
            return Grade(False, f"The tests did not finish within {self.tests.timeout:g} s.", files=files)
        try:
            scores = await _read_rewards(sandbox, rewards, result)
        except UnsoundTask:
            self._require_downloads(result)
            raise
        deciding = {"reward": scores["reward"]} if "reward" in scores else scores
        short = ", ".join(f"{name} {score:g}" for name, score in deciding.items() if score < 1)
        if short:
            self._require_downloads(result)
        reason = f"The tests gave {one_line(short)}, and passing takes 1." if short else ""
        return Grade(not short, reason, files=files | {"reward.json": json.dumps(scores)})

    async def _run_tests(self, sandbox: Sandbox, rewards: str) -> CommandResult:
        if self.network:
            await self.network.hand_to_tests(sandbox)
        try:
            return await self.tests.run(sandbox, "/tests", "test.sh", rewards)
        finally:
            if self.network:
                await self.network.take_from_tests(sandbox)

    def _require_downloads(self, result: CommandResult) -> None:
        """A script that cannot get its tools writes a reward of 0, which says nothing of the agent."""
        if self.network and self.network.for_tests and could_not_download(self.tests.files, result.output):
            raise InfraError("tests/test.sh could not download what it needs; try again.", saved_log(result))


async def _left_processes(sandbox: Sandbox, at_start: str) -> bool:
    """Listing twice leaves out the processes that do the listing."""
    first, second = [await step(sandbox, "Listing processes", _LIST_PROCESSES, user=_ROOT) for _ in range(2)]
    return bool(set(first.output.split()) & set(second.output.split()) - set(at_start.split()))


async def _read_rewards(sandbox: Sandbox, folder: str, run: CommandResult) -> dict[str, float]:
    for name, expected in (("reward.json", "names with finite numbers"), ("reward.txt", "one finite number")):
        content = await sandbox.read(f"{folder}/{name}")
        if content is None:
            continue
        try:
            given = json.loads(content) if name == "reward.json" else {"reward": float(content)}
            if isinstance(given, dict) and given and all(map(math.isfinite, given.values())):
                return {key: float(value) for key, value in given.items()}
        except (ValueError, TypeError, OverflowError):
            pass
        held = one_line(content.decode(errors="replace"), 60)
        raise UnsoundTask(
            f"{_REWARDS}/{name} must hold {expected}, but the tests wrote `{held}`.", saved_log(run)
        )
    hint = "" if folder == _REWARDS else " (write that path in full, as the agent left a process running)"
    raise UnsoundTask(
        f"tests/test.sh wrote no reward.txt or reward.json in {_REWARDS}{hint}; "
        f"it ended with: {last_line(run)}",
        saved_log(run),
    )
