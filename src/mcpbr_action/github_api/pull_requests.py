"""Opening a pull request from new contents of files, with no push and no change to the checkout."""

from collections.abc import Mapping
from dataclasses import dataclass

from github import InputGitTreeElement, UnknownObjectException

from mcpbr_action.github_api.client import Api, GitHubError, persist


@dataclass(frozen=True)
class NewFile:
    content: str
    executable: bool = False


def has_commit(api: Api, branch: str, commit: str) -> bool:
    """Whether `commit` is the tip of `branch` there, or behind it."""
    try:
        return persist(lambda: api.repository.compare(branch, commit).merge_base_commit.sha) == commit
    except GitHubError as error:
        if error.status == 404:
            return False
        raise


def open_pull_request(
    api: Api, *, base: str, parent: str, branch: str, files: Mapping[str, NewFile], title: str, body: str
) -> str:
    """Returns its address. `branch` must be named for its contents, since an existing one is used."""
    repository = api.repository

    def branch_exists() -> bool:
        try:
            return bool(repository.get_git_ref(f"heads/{branch}").object.sha)
        except UnknownObjectException:
            return False

    # Looks before it writes, so that it can be repeated when a reply was lost.
    def settle() -> str:
        for pull in repository.get_pulls(state="open", head=f"{api.owner}:{branch}"):
            return pull.html_url
        if not branch_exists():
            start = repository.get_git_commit(parent)
            elements = [
                InputGitTreeElement(path, "100755" if file.executable else "100644", "blob", file.content)
                for path, file in files.items()
            ]
            commit = repository.create_git_commit(
                title, repository.create_git_tree(elements, start.tree), [start]
            )
            repository.create_git_ref(f"refs/heads/{branch}", commit.sha)
        return repository.create_pull(base, branch, title=title, body=body).html_url

    return persist(settle)
