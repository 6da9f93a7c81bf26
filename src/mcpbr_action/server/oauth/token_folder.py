"""Where a person's tokens are kept."""

from collections.abc import Mapping
from pathlib import Path

from mcpbr_action.config.project import Project
from mcpbr_action.util.json_data import digest

_SET_IN_CI = ("CI", "GITHUB_ACTIONS", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID")


def token_folder(project: Project, environ: Mapping[str, str]) -> Path | None:
    """One for each server's address. None where nobody may sign in: see `why_no_person_signs_in`."""
    if why_no_person_signs_in(project, environ):
        return None
    state = Path(environ.get("XDG_STATE_HOME", ""))
    # Some tools point that variable into the project, from where a token could be committed.
    if not state.is_absolute() or state.resolve().is_relative_to(project.checkout.root.resolve()):
        state = Path(environ["HOME"], ".local", "state")
    return state / "mcpbr-action" / "tokens" / digest(project.config.mcp_server.url)


def why_no_person_signs_in(project: Project, environ: Mapping[str, str]) -> str | None:
    """As a clause."""
    server = project.config.mcp_server
    if project.checkout.confined or any(
        environ.get(name, "") not in ("", "0", "false") for name in _SET_IN_CI
    ):
        return "a person's tokens are never stored in CI; give `mcp_server.oauth` instead"
    if server.command or not server.url:
        return "it is for a server that is already running; start yours, and give its URL alone"
    if server.oauth or "authorization" in map(str.lower, server.headers):
        return "the server is already given credentials"
    if not Path(environ.get("HOME", "")).is_absolute():
        return "HOME is not set, so the tokens have no place"
    return None
