"""`fix --pr`: the patch as one commit on top of the checkout's, with the evidence."""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from mcpbr_action.config.project import Project
from mcpbr_action.fix.flow import Fix
from mcpbr_action.fix.views import markdown
from mcpbr_action.github_api.client import Api, Forbidden, GitHubError
from mcpbr_action.github_api.pull_requests import NewFile, has_commit, open_pull_request
from mcpbr_action.record.store import file_name
from mcpbr_action.run.base.revision import git
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.text import one_line

_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^@/]*@)?(?P<host>[\w.-]+)(?::\d+)?[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Destination:
    api: Api
    branch: str
    commit: str
    prefix: str
    """The config's folder, from the top of the repository."""


def find_destination(project: Project, environ: Mapping[str, str]) -> Destination:
    """Raises what can be known, before any spend, to keep a pull request from being opened."""
    root = project.checkout.root
    if not (token := (environ.get("GITHUB_TOKEN") or environ.get("GH_TOKEN") or "").strip()):
        raise UsageError("--pr needs a token in GITHUB_TOKEN or GH_TOKEN; `gh auth token` prints yours.")
    try:
        commit, branch = git(root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split()
        prefix = git(root, "rev-parse", "--show-prefix")
        name = environ.get("GITHUB_REPOSITORY") or _name_of(git(root, "remote", "get-url", "origin"), environ)
    except UsageError as failure:
        raise UsageError(f"--pr needs a clone of a repository on GitHub. {failure}") from None
    if branch == "HEAD":
        raise UsageError("--pr needs a branch to merge into, and none is checked out.")
    if git(root, "status", "--porcelain", "--untracked-files=no", "--", "."):
        raise UsageError(
            "--pr would measure changes that are not committed; commit and push them, or stash them."
        )
    api = Api(environ.get("GITHUB_API_URL") or "https://api.github.com", token, name)
    try:
        pushed = has_commit(api, branch, commit)
    except GitHubError as error:
        raise _explained(f"read {name}", error) from None
    if not pushed:
        raise UsageError(
            f"The branch `{one_line(branch)}` of {name} does not have the commit that is checked out; "
            "push it first, and see that the token can read the repository."
        )
    return Destination(api, branch, commit, prefix)


def _name_of(remote: str, environ: Mapping[str, str]) -> str:
    found = _REMOTE.fullmatch(remote)
    # A token for another host must not be sent to github.com.
    if not found or not (found["host"].lower() == "github.com" or environ.get("GITHUB_API_URL")):
        raise UsageError("`origin` is not on github.com; set GITHUB_API_URL and GITHUB_REPOSITORY.")
    return found["name"]


def open_for(fix: Fix, project: Project, to: Destination) -> str:
    """Returns its address."""
    checkout, tool, files = project.checkout, file_name(fix.result.tool), {}
    for change in fix.changes:
        # The whole file is sent, so it may differ from the commit's in nothing but the patch.
        stored = git(checkout.root, "ls-tree", to.commit, "--", f":(literal){change.path}").split()[2:3]
        if stored != [git(checkout.root, "hash-object", "--no-filters", "--", change.path)]:
            raise UsageError(f"{change.path} is not as it is committed, so no pull request was opened.")
        executable = os.access(checkout.path(change.path), os.X_OK)
        files[posixpath.join(to.prefix, change.path)] = NewFile(change.after, executable)
    name = re.sub(r"[^\w.-]", "_", fix.result.tool)[:80]
    doubt = "" if fix.result.verdict == "proven" else " (not proven)"
    try:
        return open_pull_request(
            to.api,
            base=to.branch,
            parent=to.commit,
            branch=f"mcpbr-action/{tool}-{digest(to.commit, [each.after for each in fix.changes])[:8]}",
            files=files,
            title=f"Reword the description of {name}{doubt}",
            body=markdown(fix, project.redact),
        )
    except GitHubError as error:
        raise _explained("open the pull request", error) from None


def _explained(what: str, error: GitHubError) -> McpbrError:
    if isinstance(error, Forbidden) or error.status in (401, 404):
        return UsageError(
            f"Could not {what}: {error}; the token needs `contents: write` and `pull-requests: write`."
        )
    return InfraError(f"Could not {what}: {error}.")
