"""A task's Compose file. `main` is the task's own container, and the others become its services."""

import re
import shlex
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document
from mcpbr_action.config.services import Port, ServiceConfig, ServiceName
from mcpbr_action.sandbox.interface import Build
from mcpbr_action.tasks.benchmarks.harbor.task_toml import Variables
from mcpbr_action.upstream.services.of_a_task import TaskService
from mcpbr_action.util.json_data import mapping_at, scalars
from mcpbr_action.util.validation import Strict, Text

_NAMES = ("docker-compose.yaml", "docker-compose.yml")
_MAIN = "main"
_NO_EFFECT = {"container_name", "pull_policy", "tty", "stdin_open", "init", "restart", "labels"}
# What Harbor's own files say of the main container. Harbor fills in the variables from task.toml.
_AS_HARBOR_HAS_IT = {
    "build": r"\./?|(\./)?Dockerfile|\$\{CONTEXT_DIR\}",
    "image": r"\$\{(MAIN|PREBUILT)_IMAGE_NAME\}",
    "command": r"(ba)?sh|-c|sleep|infinity|sleep infinity|tail|-f|/dev/null|tail -f /dev/null",
    "environment": r"TEST_DIR=\$\{TEST_DIR\}",
    "volumes": r"\$\{HOST_\w+_PATH\}:\$\{ENV_\w+_PATH\}",
    "deploy": r"\$\{(CPUS|MEMORY)\}",
    "network_mode": r"\$\{NETWORK_MODE(:-bridge)?\}",
    "expose": r".*",
}


def _as_mapping(variables: Any) -> Any:
    """A name with no value asks for the runner's own variable."""
    if isinstance(variables, list):
        parts = (str(line).partition("=") for line in variables)
        variables = {name: value if equals else None for name, equals, value in parts}
    if not isinstance(variables, dict):
        return variables
    return {name: f"${{{name}}}" if value is None else _as_text(value) for name, value in variables.items()}


def _with_no_conditions(names: Any) -> Any:
    return {str(name): {} for name in names} if isinstance(names, list) else names


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


_Words = Annotated[list[str], BeforeValidator(lambda it: shlex.split(it) if isinstance(it, str) else it)]
_Ports = list[Annotated[Port, BeforeValidator(lambda port: str(port).rpartition(":")[2])]]


class _Dependency(BaseModel):
    condition: Literal["service_started", "service_healthy"] = "service_started"
    """A service that does its work and exits does not fit."""


class _Main(Strict):
    environment: Annotated[Variables, BeforeValidator(_as_mapping)] = {}
    depends_on: Annotated[dict[str, _Dependency], BeforeValidator(_with_no_conditions)] = {}


class _Build(Strict):
    context: Text = "."
    dockerfile: Text = "Dockerfile"
    target: Text | None = None


class _Health(Strict):
    test: str | list[str] = ""
    interval: str = "30s"
    retries: int = 3
    start_period: str = "0s"
    timeout: str = "30s"

    @property
    def flags(self) -> list[str]:
        form, *words = ["CMD-SHELL", self.test] if isinstance(self.test, str) else self.test or ["NONE"]
        command = {"CMD": shlex.join(words), "CMD-SHELL": " ".join(words)}.get(form, "true")
        given = self.model_dump(exclude={"test"}) | {"cmd": command}
        return [f"--health-{name.replace('_', '-')}={value}" for name, value in given.items()]


class _Service(_Main):
    image: Text | None = None
    build: Annotated[_Build, BeforeValidator(lambda it: {"context": it} if isinstance(it, str) else it)] = (
        _Build()
    )
    entrypoint: _Words = []
    command: _Words | None = None
    user: Annotated[str, BeforeValidator(str)] | None = None
    expose: _Ports = []
    ports: _Ports = []
    healthcheck: _Health = _Health()


class _Services(Strict):
    services: dict[ServiceName, _Service]


@dataclass(frozen=True)
class Compose:
    env: dict[str, str] = field(default_factory=dict)
    """For the task's own container."""
    services: tuple[TaskService, ...] = ()


def read_compose(checkout: Checkout, environment: Path, context: Path, build_seconds: float) -> Compose:
    """`context` holds the files of `environment` as they are built."""
    file = next((environment / name for name in _NAMES if (environment / name).exists()), None)
    if file is None:
        return Compose()
    document = checkout.yaml(checkout.display(file))
    wanted = {name: _keys_with_effect(document, name) for name in mapping_at(document.data, "services")}
    services = document.validate(_Services, {"services": wanted}).services
    main = services.pop(_MAIN, _Service())
    _require_an_order(document, services)
    return Compose(
        main.environment,
        tuple(_service(document, name, each, context, build_seconds) for name, each in services.items()),
    )


def _keys_with_effect(document: Document, name: str) -> dict[str, Any]:
    given = mapping_at(mapping_at(document.data, "services"), name)
    keys = {key: value for key, value in given.items() if key not in _NO_EFFECT}
    if name == _MAIN:
        keys = {key: value for key, value in keys.items() if not _is_restated(key, value)}
    for key in keys:
        if key not in (_Main if name == _MAIN else _Service).model_fields:
            message = f"`services.{name}.{key}` cannot be honoured; remove it, or leave the task out."
            raise document.error(["services", name, key], message)
    return keys


def _is_restated(key: str, value: Any) -> bool:
    usual = _AS_HARBOR_HAS_IT.get(key)
    return bool(usual and all(re.fullmatch(usual, text) for text in scalars(value)))


def _require_an_order(document: Document, services: dict[str, _Service]) -> None:
    for name, service in services.items():
        if other := next((each for each in service.depends_on if each not in services), None):
            message = f"`{name}` depends on `{other}`, which does not start before it; leave the task out."
            raise document.error(["services", name, "depends_on"], message)
    try:
        TopologicalSorter({name: each.depends_on for name, each in services.items()}).prepare()
    except CycleError as cycle:
        name = cycle.args[1][0]
        raise document.error(["services", name, "depends_on"], f"`{name}` depends on itself.") from None


def _service(document: Document, name: str, given: _Service, context: Path, seconds: float) -> TaskService:
    image: str | Build | None = given.image
    if "build" in given.model_fields_set:
        folder = (context / given.build.context).resolve()
        dockerfile = (folder / given.build.dockerfile).resolve()
        # Outside environment/ are the task's tests and solution.
        if not (folder.is_relative_to(context.resolve()) and folder in dockerfile.parents) or (
            not dockerfile.is_file()
        ):
            message = f"`services.{name}.build` must name a folder with a Dockerfile, within environment/."
            raise document.error(["services", name, "build"], message)
        image = Build(folder, str(dockerfile.relative_to(folder)), seconds, target=given.build.target)
    if image is None:
        raise document.error(["services", name], f"`services.{name}` needs an `image` or a `build`.")
    program, *first = given.entrypoint or [""]
    flags = given.healthcheck.flags + ([f"--user={given.user}"] if given.user else [])
    config = {
        "image": given.image or name,
        "env": given.environment,
        "ports": given.expose + given.ports,
        "options": shlex.join(flags),
        "entrypoint": program or None,
        "command": first + (given.command or []) if first else given.command,
    }
    return TaskService(name, document.validate(ServiceConfig, config), image, tuple(given.depends_on))
