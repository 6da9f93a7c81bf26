"""The registry logins of whoever runs this. They go to the engine for a pull, and never into a container."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import docker.errors
from docker import auth

from mcpbr_action.util.text import one_line

# Not `proxies`, which the client hands to every build with their passwords, nor a builder of the user's.
_SETTINGS = ("auths", "credsStore", "credHelpers", "currentContext", "cliPluginsExtraDirs")
_FOLDERS = ("contexts", "cli-plugins")


class Logins:
    def __init__(self, environ: Mapping[str, str], say: Callable[[str], None]) -> None:
        home = environ.get("HOME")
        self._folder = environ.get("DOCKER_CONFIG") or (home and f"{home}/.docker")
        self._say = say

    def for_image(self, name: str) -> dict[str, Any]:
        """Empty if there is none. It blocks, since it may ask a credential helper."""
        settings = self._settings()
        try:
            registry, _ = auth.resolve_repository_name(name)
            known = auth.AuthConfig(settings | {"auths": auth.parse_auth(settings.get("auths") or {})})
            return dict(known.resolve_authconfig(registry) or {})
        except (docker.errors.DockerException, ValueError) as error:
            # A public image needs none, and a private one is refused in plain words.
            self._say(f"Pulling {name} with no login: {one_line(str(error))}")
            return {}

    def copy_to(self, private: Path) -> None:
        """Make a folder that only we can read the DOCKER_CONFIG of a build's client."""
        (private / "config.json").write_text(json.dumps(self._settings()))
        for name in _FOLDERS if self._folder else ():
            if (own := Path(str(self._folder), name).absolute()).is_dir():
                (private / name).symlink_to(own)

    def _settings(self) -> dict[str, Any]:
        if not self._folder:
            return {}
        path = Path(self._folder, "config.json")
        try:
            found = dict(json.loads(path.read_bytes().strip() or b"{}"))
        except FileNotFoundError:
            return {}
        except (OSError, TypeError, ValueError):
            self._say(f"Cannot read {path}, so no registry login is used.")
            return {}
        return {name: found[name] for name in _SETTINGS if found.get(name)}
