"""What the agent changed, found by comparing its files with those of a fresh container.

The agent is root in its own container, so neither its .git nor its git is relied on. The fresh
container mounts the agent's workspace beside its own untouched checkout.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.tasks.benchmarks.swebench.instance import Instance
from mcpbr_action.tasks.verifier_steps import STEP_TIMEOUT, step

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
