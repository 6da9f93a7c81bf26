"""Which server `init` sets up, and what it takes to build it from a clean checkout."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.mcp_json import ServerEntry, server_in
from mcpbr_action.config.server_line import typed_server
from mcpbr_action.config.toolchain import folders_with_servers, guessed_settings, own_servers
from mcpbr_action.config.toolchain.dockerfile import dockerfile_settings
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json
from mcpbr_action.util.json_data import Json

SOURCE = ".mcp.json"
DOCKERFILE = "Dockerfile"

_FOR_ANOTHER = 'For another, run `mcpbr-action init "COMMAND"`.'
_OTHERS_SHOWN = 5
_DOCKERS_SWITCHES = ("--rm", "--init", "--interactive", "--tty", "--privileged", "--read-only", "--quiet")


def servers_folder(checkout: Checkout) -> str:
    """This one, unless it has no server and a folder below it has."""
    if own_servers(checkout) or checkout.path(DOCKERFILE).is_file():
        return "."
    with suppress(UsageError):
        if not _is_from_elsewhere(server_in(SOURCE, read_json(Path(SOURCE), SOURCE), None)):
            return "."
    first, *others = [checkout.display(folder) for folder in folders_with_servers(checkout)] or ["."]
    if others:
        named = ", ".join([first, *others[:_OTHERS_SHOWN]])
        raise UsageError(f"There are servers in several folders, such as {named}. Run `init` in each.")
    return first


def chosen_server(
    checkout: Checkout, command: str | None, wanted: str | None, say: Callable[[str], None]
) -> ServerEntry | None:
    """A repository's .mcp.json often lists other people's servers, or the published copy of its own."""
    if command is not None:
        return ServerEntry(name="", **typed_server(command))
    own, listed = [] if wanted else own_servers(checkout), None
    if wanted or Path(SOURCE).exists():
        with suppress(*[UsageError] * bool(own)):
            listed = server_in(SOURCE, read_json(Path(SOURCE), SOURCE), wanted)
    if listed and not (own and _is_from_elsewhere(listed)):
        say(f"Taking the server `{listed.name}` from {SOURCE}. {_FOR_ANOTHER}")
        return listed
    if not own:
        return None
    say(f"Taking `{_shown(own[0])}` as this project's server. {_FOR_ANOTHER}")
    if others := ", ".join(f"`{_shown(argv)}`" for argv in own[1 : _OTHERS_SHOWN + 1]):
        say(f"It also has {others}. To check several, run `init` in each one's folder.")
    return ServerEntry(name="", command=own[0][0], args=own[0][1:])


def _shown(argv: list[str]) -> str:
    return shlex.join(argv).removesuffix(" --")


def _is_from_elsewhere(entry: ServerEntry) -> bool:
    if entry.command in ("npx", "uvx", "bunx", "pipx"):
        return not any(word.startswith((".", "/", "$")) or Path(word).is_file() for word in entry.args)
    return not entry.command or entry.command in ("docker", "podman")


def with_build(checkout: Checkout, server: Json, dockerfile: str | None) -> Json:
    """`server` is safe to commit. Empty, it stands for whatever the `dockerfile` starts."""
    argv = [server["command"], *server.get("args", [])] if "command" in server else []
    if argv[:2] in (["docker", "run"], ["podman", "run"]):
        if not (dockerfile or checkout.path(DOCKERFILE).is_file()):
            return server
        passed, words = _docker_run(argv[2:])
        found = dockerfile_settings(checkout, dockerfile or DOCKERFILE, words=words)
        found["env"] = passed | server.get("env", {})
    elif dockerfile:
        found = dockerfile_settings(checkout, dockerfile, command=argv)
    elif not argv:
        return server
    elif not (found := guessed_settings(checkout, argv, "clean", in_container=True)):
        found = {"command": argv[0].removeprefix(".venv/bin/")}
    elif "build" in found and "NODE_ENV" in server.get("env", {}):
        # In `production`, the install would leave the compiler out.
        found["build"] = f"unset NODE_ENV && {found['build']}"
    return {key: value for key, value in (server | found).items() if value}


def is_unbuilt(checkout: Checkout, server: Json) -> bool:
    """Whether it lacks its packages or its output here, as in a fresh clone."""
    argv = [server.get("command", ""), *server.get("args", [])]
    return "build" in server and bool(guessed_settings(checkout, argv, "as it is", in_container=False))


def _docker_run(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The variables that it passes, and the words after the image."""
    passed, rest = {}, iter(words)
    for word in rest:
        if not word.startswith("-"):
            break
        if word in _DOCKERS_SWITCHES or set(word[1:]) <= set("itdq"):
            continue
        flag, joined, value = word.partition("=")
        value = value if joined else next(rest, "")
        if flag in ("-e", "--env"):
            name, given, text = value.partition("=")
            passed[name] = text if given else f"${{{name}}}"
    return passed, list(rest)
