"""SWE-bench's way of grading: the agent's changes, and the row's own script in a fresh container.

The agent is root in its own container, so neither its .git nor its git is relied on. The fresh
container mounts the agent's workspace beside its own untouched checkout, and compares the two.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from mcpbr_action.sandbox.interface import CommandResult, Engine, Environment, Sandbox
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

AGENT_TREE = "/mcpbr/agent"
MAX_PATCH = 10_000_000

# The kernel sets a file's change time, and no program can set it back.
TREE_STAMP = r"""
set -o pipefail
find . \( -path ./.git -o -name __pycache__ -o -name .pytest_cache \) -prune \
    -o ! -type d -printf '%p %C@\n' | LC_ALL=C sort | sha256sum
"""

# A repository of our own, which borrows the image's objects and takes files byte for byte.
_GIT = "export GIT_DIR=/mcpbr/git GIT_WORK_TREE=$PWD\n"
_COMPARE = rf"""
head=$(git --git-dir=.git rev-parse HEAD)
git init -q --bare /mcpbr/git
{_GIT}
mkdir -p $GIT_DIR/info
echo "$PWD/.git/objects" >$GIT_DIR/objects/info/alternates
echo '* -text -filter -ident -working-tree-encoding' >$GIT_DIR/info/attributes
printf '%s\n' __pycache__/ '*.pyc' .pytest_cache/ >$GIT_DIR/info/exclude
[ ! -f .git/info/exclude ] || cat .git/info/exclude >>$GIT_DIR/info/exclude
git read-tree $head
git add -A
git update-ref refs/start $(git write-tree)

cd {AGENT_TREE}
export GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$GIT_DIR/agent-index
git read-tree refs/start
# Status 1 is for what git cannot hold, such as a nested repository with no commit.
git add -A --ignore-errors || [ $? = 1 ]
git update-ref refs/agent $(git write-tree)

# Git's warnings end here, and the list begins.
printf '\0'
git diff-tree -r -z --no-renames refs/start refs/agent 2>/dev/null
"""
_PATCH = f"{_GIT}git diff-tree -p --binary --no-renames refs/start refs/agent 2>/dev/null"
# Checking a tree out cannot be rejected as a patch can, and leaves the other files' times alone.
_APPLY = f"""{_GIT}
tree=$(export GIT_INDEX_FILE=$GIT_DIR/graded-index
    git read-tree refs/start && git update-index -z --index-info && git write-tree)
git read-tree --reset -u $tree
"""
_NESTED_REPOSITORY = b"160000"

_RUNNER_FILES = re.compile(
    r"""
    (^|/) (
        conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | toxfile\.py | runtests\.py
        # Python and pytest load these unasked.
        | (site|user)customize(\.py|/.*) | [^/]*\.pth | [^/]*\.(egg|dist)-info/.*
    )$
    # They hold the runner's settings, and installing the project runs them.
    | ^(setup\.py|setup\.cfg|pyproject\.toml)$
    | ^(test|testing)/ | (^|/)tests/
    # `python -m` would find these before the real ones.
    | ^(_?pytest|pluggy|unittest|tox|pip)(\.py$|/)
    """,
    re.VERBOSE,
)
_PATCHED_FILE = re.compile(r'(?m)^diff --git "?a/(.+?)"? "?b/(.+?)"?$')

_UNCHANGED = Grade(False, "The agent changed no file.")
# The scripts reinstall the project, and with no network pip would keep retrying first.
_TEST_ENV = {"PIP_RETRIES": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

# Takes the future out of the repository, and keeps its past for `git log` and `git blame`.
# Repacking takes a while, so only an image that holds a later commit pays for it.
_HIDE_LATER_COMMITS = """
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
class Change:
    path: str
    index_entry: bytes
    """For `git update-index --index-info`."""


async def find_changes(fresh: Sandbox) -> tuple[list[Change], bytes]:
    """The changed files, and the same as a patch."""
    fields = (await step(fresh, "Finding the agent's changes", _COMPARE)).data.split(b"\0")[1:-1]
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, _ = summary.split()
        if mode != _NESTED_REPOSITORY:
            changes.append(Change(os.fsdecode(path), b"%s %s\t%s\0" % (mode, blob, path)))
    patch = await fresh.run(_PATCH, timeout=STEP_TIMEOUT, max_output=MAX_PATCH, brief=True)
    return changes, patch.data


async def apply_changes(fresh: Sandbox, changes: Sequence[Change]) -> None:
    entries = b"".join(change.index_entry for change in changes)
    await step(fresh, "Applying the agent's changes", _APPLY, stdin=entries)


def protection(instance: Instance) -> Callable[[str], bool]:
    """Tells whether a change to a path is set aside. What the reference fix changes is fair to change."""
    hidden = _patched_files(instance.test_patch)
    hidden |= {str(folder) for path in hidden for folder in PurePosixPath(path).parents}
    fair = _patched_files(instance.patch)
    # The first word of a command in the script, such as bin/test.
    commands = set(re.findall(r"(?m)^(?:\w+=\S* +)*(?:\./)?([\w./-]+)(?= |$)", _own_lines(instance)))

    def is_protected(path: str) -> bool:
        runs_tests = path in commands or _RUNNER_FILES.search(path) is not None
        return path in hidden or (runs_tests and path not in fair)

    return is_protected


def _patched_files(patch: str) -> set[str]:
    return {path for pair in _PATCHED_FILE.findall(patch) for path in pair}


def _own_lines(instance: Instance) -> str:
    return instance.eval_script.replace(instance.test_patch, "")


@dataclass(frozen=True)
class SweBenchVerifier:
    instance: Instance
    environment: Environment
    timeout: float

    async def prepare(self, sandbox: Sandbox) -> str:
        script = f"base={self.instance.base_commit}{_HIDE_LATER_COMMITS}{TREE_STAMP}"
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
