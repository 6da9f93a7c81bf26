"""A revision of the git repository that the command runs in, as the base."""

import contextlib
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.run.request import BaseRevision
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import one_line


def git_revision(checkout: Checkout, ref: str) -> BaseRevision:
    """Raises UsageError at once if there is no such revision. The user's index and files are left alone."""
    if checkout.confined:
        raise UsageError("The Action finds the base by itself; leave out --against.")
    if not ref.strip():
        raise UsageError("--against is empty; give it a git revision, or leave it out.")
    try:
        top = Path(git(checkout.root, "rev-parse", "--show-toplevel"))
        commit = git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except UsageError as failure:
        raise UsageError(
            f"--against needs a revision of this git repository, and `{one_line(ref)}` is none. {failure} "
            "In a shallow clone, fetch it first."
        ) from None

    def unpack(folder: Path) -> None:
        tree = git(checkout.top, "rev-parse", "--verify", f"{commit}:./")
        # `git archive` would leave out what is marked `export-ignore`.
        with TemporaryDirectory(prefix="mcpbr-") as scratch:
            git(top, "read-tree", tree, GIT_INDEX_FILE=f"{scratch}/index")
            git(top, "checkout-index", "--all", f"--prefix={folder}/", GIT_INDEX_FILE=f"{scratch}/index")

    return BaseRevision(commit, None if commit.startswith(ref) else ref, unpack)


def where_the_branch_began(checkout: Checkout, target: str | None) -> BaseRevision:
    """The last commit that HEAD shares with the branch `target`, or else with the default branch."""
    for ref in (
        [f"origin/{target}"] if target else ["origin/HEAD", "origin/main", "main", "origin/master", "master"]
    ):
        with contextlib.suppress(UsageError):
            return git_revision(checkout, git(checkout.root, "merge-base", "HEAD", ref))
    raise UsageError("There is no default branch to compare with; name the base with --against.")


def git(folder: Path, *words: str, **variables: str) -> str:
    inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, env=inherited | variables, capture_output=True, errors="replace"
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"git could not be run: {error}.") from None
    if done.returncode:
        raise UsageError(f"git says: {one_line(done.stderr).rstrip('.')}.")
    return done.stdout.rstrip("\n")
