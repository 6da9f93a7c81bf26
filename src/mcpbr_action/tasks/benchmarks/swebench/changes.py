"""What the agent changed, found by comparing its files with those of a fresh container.

The agent is root in its own container, so neither its .git nor its git is relied on. The fresh
container mounts the agent's workspace beside its own untouched checkout.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from mcpbr_action.sandbox.interface import Sandbox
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
