"""One of `mcp_server.services`, in the shape that a workflow gives its own."""

import re
import shlex
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import LONGEST_SECONDS, Strict, Text, Variables

ServiceName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$")]

_PORT = re.compile(r"(?:(?:[\d.]+:)?(\d{1,5}):)?(\d{1,5})(?:/(tcp|udp))?", re.ASCII)
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)", re.ASCII)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
# A pull request writes `options`, so this lists what is allowed, and nothing reaches the engine as a flag.
_OPTIONS = {
    "--health-cmd": "health_command",
    "--health-interval": "interval",
    "--health-retries": "retries",
    "--health-start-period": "start_period",
    "--health-timeout": "timeout",
    "--entrypoint": "entrypoint",
    "--user": "user",
}
_REFUSED = {
    "volumes": "nothing is mounted into a service; to copy files in, write `files: {/its/path: your/path}`.",
    "credentials": "a service's image is pulled with the logins of `docker login`; remove `credentials`.",
}


@dataclass(frozen=True)
class Options:
    """Times are in seconds."""

    health_command: str = ""
    interval: float = 10
    retries: int = 3
    start_period: float = 0
    timeout: float = 30
    entrypoint: str | None = None
    user: str | None = None


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise ValueError(f"this cannot be split into words: {str(error).lower()}.") from None


def _options(text: str) -> Options:
    found: dict[str, Any] = {}
    words = iter(_words(text))
    for word in words:
        flag, joined, given = word.partition("=")
        if not (name := _OPTIONS.get(flag)):
            allowed = ", ".join(f"`{each}`" for each in _OPTIONS)
            raise ValueError(f"a service cannot have `{one_line(flag, 60)}`; it may have only {allowed}.")
        if (value := given if joined else next(words, None)) is None:
            raise ValueError(f"`{flag}` needs a value.")
        if name == "retries":
            if not re.fullmatch(r"\d{1,6}", value, re.ASCII):
                raise ValueError(f"`{flag}` needs a whole number.")
            found[name] = int(value)
        else:
            found[name] = _seconds(flag, value) if name in ("interval", "start_period", "timeout") else value
    return Options(**found)


def _seconds(flag: str, text: str) -> float:
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))
    if not text or _DURATION.sub("", text) not in ("", "0") or seconds > LONGEST_SECONDS:
        raise ValueError(f"`{flag}` needs a time, such as `10s` or `1m30s`.")
    return seconds


def _is_a_port(text: str) -> str:
    found = _PORT.fullmatch(text)
    if not found or not all(0 < int(number) < 2**16 for number in found.groups()[:2] if number):
        raise ValueError("write a port as `5432` or `5433:5432`.")
    return text


Port = Annotated[str, AfterValidator(_is_a_port)]


def _are_absolute(files: dict[str, str]) -> dict[str, str]:
    if name := next((name for name in files if not re.match(r"/+[^/]", name)), None):
        raise ValueError(f"`{name}` must be a whole path in the service's container, such as `/seed/{name}`.")
    return files


class ServiceConfig(Strict):
    """A container that starts beside the server, which reaches it as `localhost` and by its name."""

    image: Text
    """Its image, such as `postgres:17`."""
    env: Annotated[Variables, Field(repr=False)] = {}
    """Its variables."""
    ports: list[Port] = []
    """It is ready once it listens on these. With `5433:5432`, the server can use either number."""
    options: str = ""
    """`--health-cmd` and the other `--health-` flags, `--entrypoint` and `--user`."""
    entrypoint: Text | None = None
    """A program in place of the image's."""
    command: Text | list[str] | None = None
    """Arguments in place of the image's."""
    files: Annotated[dict[str, Text], AfterValidator(_are_absolute)] = {}
    """By its path in the container, a file or folder of the project to copy there before the first start."""

    @property
    def parsed_options(self) -> Options:
        return _options(self.options)

    @property
    def arguments(self) -> list[str] | None:
        return _words(self.command) if isinstance(self.command, str) else self.command

    @property
    def tcp_ports(self) -> dict[int, int]:
        """By each number that the server may use, the one that the service listens on."""
        found = (match for match in map(_PORT.fullmatch, self.ports) if match and match[3] != "udp")
        return {int(used): int(match[2]) for match in found for used in (match[1] or match[2], match[2])}

    @model_validator(mode="before")
    @classmethod
    def _has_no_key_that_only_a_workflow_takes(cls, data: Any) -> Any:
        for key, advice in _REFUSED.items():
            if isinstance(data, dict) and key in data:
                raise ValueError(advice)
        return data

    @field_validator("ports", mode="before")
    @classmethod
    def _as_text(cls, ports: Any) -> Any:
        return [str(port) for port in ports] if isinstance(ports, list) else ports

    @field_validator("options")
    @classmethod
    def _are_allowed(cls, options: str) -> str:
        _options(options)
        return options

    @field_validator("command")
    @classmethod
    def _can_be_split(cls, command: str | list[str] | None) -> str | list[str] | None:
        if isinstance(command, str):
            _words(command)
        return command
