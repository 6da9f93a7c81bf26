"""One SWE-bench trial, before and after the agent."""

from dataclasses import dataclass, replace

from mcpbr_action.sandbox.interface import CommandResult, Engine, Environment, Sandbox
from mcpbr_action.tasks.benchmarks.swebench.changes import (
    AGENT_TREE,
    TREE_STAMP,
    apply_changes,
    find_changes,
    protection,
)
from mcpbr_action.tasks.benchmarks.swebench.grading import Report, grade_log, with_exit_code
from mcpbr_action.tasks.benchmarks.swebench.instance import Instance
from mcpbr_action.tasks.task import Attempt, Grade
from mcpbr_action.tasks.verifier_steps import (
    MAX_OUTPUT,
    STEP_TIMEOUT,
    UnsoundTask,
    last_line,
    saved_log,
    step,
)
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import one_line, plural, printable

_UNCHANGED = Grade(False, "The agent changed no file.")
# The scripts reinstall the project, and with no network pip would keep retrying first.
_TEST_ENV = {"PIP_RETRIES": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

# Repacking takes a while, so only an image that holds a later commit pays for it.
_SCRIPT = """
set -o pipefail
export GIT_DIR=$PWD/.git
base_time=$(git show -s --format=%ct "$base^{commit}")
later_commits() {
    git cat-file --batch-all-objects --unordered --batch-check='%(objecttype) %(objectname)' |
        sed -n 's/^commit //p' | git rev-list --max-age="$base_time" ^HEAD --stdin
}

for remote in $(git remote); do git config --remove-section "remote.$remote"; done
{
    git for-each-ref --format='delete %(refname)' --no-merged=HEAD
    git for-each-ref --format='delete %(refname)' refs/remotes refs/notes refs/replace
} | sort -u | git update-ref --no-deref --stdin
rm -rf .git/logs .git/ORIG_HEAD .git/FETCH_HEAD .git/info/refs

later=$(later_commits)
if [ -n "$later" ]; then
    git read-tree HEAD
    mkdir -p .git/kept/pack .git/kept/info
    git pack-objects -q --all .git/kept/pack/pack </dev/null >/dev/null
    rm -rf .git/objects
    mv .git/kept .git/objects
    git update-index -q --refresh
    later=$(later_commits)
    [ -z "$later" ] || { echo "later commits remain"; exit 1; }
fi
"""


@dataclass(frozen=True)
class SweBenchVerifier:
    instance: Instance
    environment: Environment
    timeout: float

    async def prepare(self, sandbox: Sandbox) -> str:
        script = hiding_later_commits(self.instance.base_commit) + TREE_STAMP
        return last_line(await step(sandbox, "Removing later commits from the task's repository", script))

    async def solve(self, sandbox: Sandbox) -> bool:
        patch = self.instance.patch
        if not patch:
            return False
        done = await sandbox.run("git apply -", timeout=STEP_TIMEOUT, stdin=patch.encode())
        if done.exit_code:
            kind = InfraError if done.timed_out else UnsoundTask
            raise kind(f"The reference patch does not apply: {last_line(done)}", saved_log(done))
        return True

    async def grade(self, attempt: Attempt) -> Grade:
        sandbox = attempt.sandbox
        assert sandbox is not None and sandbox.workspace is not None
        if await _untouched(sandbox, attempt.start):
            return _UNCHANGED
        is_protected = protection(self.instance)
        beside = replace(sandbox.workspace, path=AGENT_TREE)
        async with attempt.engine.sandbox(self.environment, join=beside) as fresh:
            changes, patch = await find_changes(fresh)
            if not changes:
                return _UNCHANGED
            set_aside = [printable(change.path) for change in changes if is_protected(change.path)]
            files = {"set-aside.txt": "".join(f"{path}\n" for path in set_aside)} if set_aside else {}
            if len(set_aside) == len(changes):
                reason = f"The agent changed only tests or their set-up: {one_line(', '.join(set_aside))}."
                return Grade(False, reason, patch=patch, files=files)
            await apply_changes(fresh, [change for change in changes if not is_protected(change.path)])
            report, run = await self._test(fresh)
        if report.flaw:
            await self._require_sound_task(attempt.engine)
        reason = report.reason
        if reason and set_aside:
            reason += f" Changes to {plural(len(set_aside), 'file')} of tests or their set-up were set aside."
        return Grade(
            passed=report.resolved,
            reason=reason,
            failing_tests=[*report.unfixed, *report.broken],
            test_counts=report.counts,
            patch=patch,
            patch_applied=True,
            files=files | {"test-output.txt": saved_log(run)},
        )

    async def _test(self, fresh: Sandbox) -> tuple[Report, CommandResult]:
        script = with_exit_code(self.instance.eval_script).encode()
        await step(fresh, "Copying the test script", "cat >/eval.sh", user="0", stdin=script)
        run = await fresh.run("bash /eval.sh", timeout=self.timeout, env=_TEST_ENV, max_output=MAX_OUTPUT)
        if run.timed_out:
            flaw = f"The tests did not finish within {self.timeout:g} s."
            return replace(grade_log(self.instance, ""), flaw=flaw), run
        return grade_log(self.instance, run.output), run

    async def _require_sound_task(self, engine: Engine) -> None:
        """A run with no results is the patch's fault only if the reference patch does get results."""
        async with engine.sandbox(self.environment) as fresh:
            await self.solve(fresh)
            report, run = await self._test(fresh)
        if report.flaw:
            # A slow machine is no fault of the task's.
            raise (InfraError if run.timed_out else UnsoundTask)(
                f"{self.instance.instance_id} cannot be graded, even with its reference patch: "
                f"{report.flaw[0].lower()}{report.flaw[1:]}",
                saved_log(run),
            )


async def _untouched(sandbox: Sandbox, start: str) -> bool:
    try:
        return last_line(await step(sandbox, "Listing the task's files", TREE_STAMP)) == start
    except InfraError:
        # The agent may have broken its container. Its files are on the volume all the same.
        return False


def hiding_later_commits(base_commit: str) -> str:
    """As a script, so that it can share one exec with other work."""
    return f"base={base_commit}{_SCRIPT}"
