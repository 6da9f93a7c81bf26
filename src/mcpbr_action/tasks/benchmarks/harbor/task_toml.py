"""A Harbor task's task.toml (schema 1.4)."""

import re
import tomllib
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from mcpbr_action.config.project import VARIABLE
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import syntax_error
from mcpbr_action.util.validation import KeyPath, Seconds, Strict, explain

_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024}
_MOST_NAMED = 20


def _default_of(variable: re.Match[str]) -> str:
    if variable[2] is None:
        raise ValueError(
            f"tasks cannot read the runner's environment; write the value, or ${{{variable[1]}:-default}}."
        )
    return variable[2]


def _megabytes(size: object) -> int:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([KMG])I?B?", str(size).strip().upper())
    if not found:
        raise ValueError('this must be a size such as "2G" or "512M".')
    return int(float(found[1]) * _MEGABYTES[found[2]])


def _only(*supported: object, feature: str) -> Any:
    """Refuses any other value of a key by the name of the feature that it asks for."""

    def check(value: object) -> object:
        if value not in supported:
            raise ValueError(f"{feature} are not supported; remove the key, or leave the task out.")
        return value

    return AfterValidator(check)


Variables = dict[str, Annotated[str, AfterValidator(lambda value: VARIABLE.sub(_default_of, value))]]
User = Annotated[str, BeforeValidator(str)]
Ignored = Annotated[Any, Field(exclude=True)]
"""Valid in Harbor, and without effect on a result here."""


class _Networked(Strict):
    network_mode: Annotated[Ignored, _only("public", "no-network", feature="network allowlists")] = None
    allowed_hosts: Annotated[Ignored, _only([], feature="network allowlists")] = None


class AgentSettings(_Networked):
    timeout_sec: Seconds | None = None
    user: User | None = None


class VerifierSettings(_Networked):
    timeout_sec: Annotated[Seconds, Field(exclude=True)] = 600
    """The config can override it, so the fingerprint takes the one that applies."""
    env: Variables = {}
    user: User | None = None
    environment_mode: Annotated[Ignored, _only("shared", feature="separate verifiers")] = None
    environment: Annotated[Ignored, _only(feature="separate verifiers")] = None
    collect: Annotated[Ignored, _only([], feature="collect commands")] = None


class EnvironmentSettings(_Networked):
    docker_image: Annotated[str, Field(min_length=1)] | None = None
    build_timeout_sec: Annotated[Seconds, Field(exclude=True)] = 600
    workdir: Annotated[str, Field(pattern=r"^/")] | None = None
    env: Variables = {}
    cpus: Annotated[float, Field(gt=0, le=1024)] | None = None
    memory_mb: Annotated[int, Field(gt=0, le=2**24)] | None = None
    memory: Annotated[int, BeforeValidator(_megabytes)] | None = None
    storage_mb: Ignored = None
    storage: Ignored = None
    allow_internet: Annotated[bool | None, Field(exclude=True)] = None
    os: Annotated[Ignored, _only("linux", feature="systems other than Linux")] = None
    gpus: Annotated[Ignored, _only(0, feature="GPUs")] = None
    gpu_types: Ignored = None
    tpu: Annotated[Ignored, _only(feature="TPUs")] = None
    mcp_servers: Annotated[Ignored, _only([], feature="a task's own MCP servers")] = None
    skills_dir: Annotated[Ignored, _only(feature="skills")] = None
    healthcheck: Annotated[Ignored, _only(feature="health checks")] = None


class SolutionSettings(Strict):
    env: Variables = {}


class TaskToml(Strict):
    """Its dump goes into the task's fingerprint, so what cannot change a result is excluded."""

    schema_version: Ignored = None
    version: Ignored = None
    source: Ignored = None
    task: Ignored = None
    metadata: Ignored = None
    artifacts: Ignored = None
    multi_step_reward_strategy: Ignored = None
    steps: Annotated[Ignored, _only([], feature="multi-step tasks")] = None
    agent: AgentSettings = AgentSettings()
    verifier: VerifierSettings = VerifierSettings()
    environment: EnvironmentSettings = EnvironmentSettings()
    solution: Annotated[SolutionSettings, Field(exclude=True)] = SolutionSettings()

    def asks_for_network(self, part: AgentSettings | VerifierSettings) -> bool | None:
        """None if the task does not say."""
        mode = part.network_mode or self.environment.network_mode
        return mode == "public" if mode else self.environment.allow_internet


def parse_settings(name: str, text: str) -> tuple[TaskToml, list[str]]:
    """Also a line on each key that Harbor does not know. Harbor passes over those too."""
    try:
        data = tomllib.loads(text)
        settings = TaskToml.model_validate(data, extra="ignore")
    except tomllib.TOMLDecodeError as error:
        where = re.search(r"at line (\d+)", str(error))
        line = int(where[1]) if where else text.count("\n") + 1
        raise syntax_error(name, "TOML", text, line, str(error).rpartition(" (at ")[0]) from None
    except RecursionError:
        raise UsageError(f"{name} is nested too deeply.") from None
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise UsageError(f"{name}:{_line(text, problem['loc'])}: {explain(problem, TaskToml)}") from None
    except ValueError:
        raise UsageError(f"{name} holds a number with too many digits.") from None
    try:
        TaskToml.model_validate(data)
    except ValidationError as unknown:
        return settings, [
            f"{name}:{_line(text, problem['loc'])}: ignored the {explain(problem, TaskToml)}"
            for problem in unknown.errors()[:_MOST_NAMED]
        ]
    return settings, []


def _line(text: str, path: KeyPath) -> int:
    """Where the deepest part of `path` is written. tomllib keeps no positions."""
    position = 0
    for key in path:
        written = re.compile(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(str(key))}[\"']?[ \t]*[].=]")
        if found := written.search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1
