"""What a config file may say."""

import re
import uuid
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator, model_validator

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.check_report import Letter, Waiver
from mcpbr_action.record.clients import CLIENTS, Client
from mcpbr_action.record.gate_settings import GateConfig
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import LONGEST_SECONDS, NotBlank, Pattern, Seconds, Strict, Text

DEFAULT_AGENT_SECONDS = 600
"""Where neither `timeout_seconds` nor the task gives a limit."""

ProviderName = Literal["anthropic", "bedrock", "vertex", "openai", "gemini", "openai-compatible"]


def split_provider(model: str) -> tuple[str | None, str]:
    """`openai:gpt-6-luna` names its provider. Other ids have colons too, as `qwen3:8b` does."""
    provider, _, rest = model.partition(":")
    return (provider, rest.strip()) if provider in get_args(ProviderName) and rest.strip() else (None, model)


class ResourcesConfig(Strict):
    """For each container, in both arms. A task's own limits come first."""

    cpus: float | None = Field(None, ge=0.1, le=1024)
    """By default the machine's cores, up to 4."""
    memory_mb: int | None = Field(None, ge=64, le=2**24)
    """By default three quarters of the machine's memory, up to 12 GB."""
    keep_free_gb: float = Field(4, ge=0)
    """Disk to keep free after a pull, by removing images that this run pulled and is done with."""


class ReplayConfig(Strict):
    ignore: list[Pattern] = []
    """Regular expressions for text that may differ without ending a replay, such as times and ids."""
    max_age_days: float = Field(30, ge=0, le=10_000)
    """Older recordings are not used, so that drift in the model is still seen."""


class ChecksConfig(Strict):
    """The checks that need no model."""

    enabled: bool = True
    """`checks: false` is short for `enabled: false`."""
    fail_under: Letter | None = None
    """Fail if the grade is worse than this."""
    clients: list[Client] = list(CLIENTS)
    """The clients that the server must work in. By default, all that are known."""
    sealed: bool | None = None
    """Call every tool, in a container with no way out. By default, if the server runs in a container."""
    package: bool | Literal["always"] = True
    """Also try the project's npm or PyPI package, if it has changed or `always`. It needs the seal."""
    allow_writes: bool = False
    """Also call the tools that are not declared read-only and closed-world."""
    call: dict[str, Json] = {}
    """Tools that may be called whatever they declare, each with its arguments."""
    all: bool = False
    """Also put load on a remote server."""
    reliability: int = Field(1, ge=1, le=20)
    """Run the checks that can vary this many times, and report pass^k."""
    snapshot: NotBlank | None = None
    """A committed snapshot of the tools, against which breaking changes fail."""
    waivers: list[Waiver] = []
    """Findings that are accepted."""
    sarif: list[NotBlank] = []
    """SARIF files of other scanners, whose results join the security findings."""
    model: list[NotBlank] | None = None
    """A model, or several, to be asked to choose among the tools. It costs money, so by default none."""

    @field_validator("model", mode="before")
    @classmethod
    def _one_or_a_panel(cls, given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
            return names
        return list(dict.fromkeys(each.strip() for name in names for each in name.split(",")))

    @property
    def panel(self) -> list[str]:
        return self.model or []

    @model_validator(mode="before")
    @classmethod
    def _from_a_switch(cls, data: Any) -> Any:
        return {"enabled": data} if isinstance(data, str | bool) else data

    @field_validator("fail_under", mode="before")
    @classmethod
    def _in_either_case(cls, letter: Any) -> Any:
        return letter.upper() if isinstance(letter, str) else letter

    @field_validator("clients", mode="before")
    @classmethod
    def _by_id_or_by_title(cls, given: Any) -> Any:
        names = given.split(",") if isinstance(given, str) else given
        if not isinstance(names, list):
            return list(CLIENTS) if names is None else names
        ids = {client.replace("-", ""): client for client in CLIENTS}
        return [ids.get(re.sub(r"[\s_-]", "", str(name).lower()), name) for name in names]

    @field_validator("call", mode="before")
    @classmethod
    def _arguments_are_optional(cls, tools: Any) -> Any:
        if isinstance(tools, list) and all(isinstance(name, str) for name in tools):
            return {name: {} for name in tools}
        return {name: given or {} for name, given in tools.items()} if isinstance(tools, dict) else tools


class Prices(Strict):
    """USD per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_write: float | None = Field(None, ge=0)
    """By default, 1.25 times `input`."""
    cache_write_1h: float | None = Field(None, ge=0)
    """By default, twice `input`."""
    cache_read: float | None = Field(None, ge=0)
    """By default, the same as `input`."""


def new_run_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


class Config(Strict):
    """One run."""

    mcp_server: ServerConfig
    model: Text = "sonnet"
    """`opus`, `sonnet`, `haiku` or an exact model id. `PROVIDER:ID` also sets `provider`."""
    provider: ProviderName = "anthropic"
    """Who serves the model. The address and the credentials come from the environment."""
    prices: dict[str, Prices] = {}
    """Prices by exact model id, for models or rates that are not built in."""
    agent_harness: Literal["claude-code", "builtin"] | None = None
    """The agent. By default Claude Code for a workspace task on the Messages API, and else `builtin`."""
    claude_code_version: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")] | None = None
    """By default, the version that this release was tested with."""
    tool_search: bool = False
    """Let Claude Code defer the server's tools behind its tool search."""
    agent_prompt: Text | None = None
    """Replaces the prompt in both arms. It may use `{problem_statement}` and `{workdir}`."""
    benchmark: Text = "swe-bench"
    """The suite that the tasks come from, or `none`, which is the default with `scenarios`."""
    scenarios: list[Text] = []
    """Scenario packs: paths or glob patterns."""
    checks: ChecksConfig = ChecksConfig()
    """The checks that need no model, or `false`."""
    gate: GateConfig = GateConfig()
    replay: ReplayConfig = ReplayConfig()
    dataset: Text | None = None
    """A hub id, or a local file or folder."""
    sample_size: int | None = Field(None, gt=0)
    """How many tasks to run. By default, all."""
    task_ids: list[Text] | None = Field(None, min_length=1)
    """Run only these tasks."""
    exclude_task_ids: list[Text] = []
    """Never run these tasks, such as the ones that `validate` finds unsound."""
    filter_category: list[Text] = []
    """Run only tasks of these categories: a repository, a project or a benchmark's own category."""
    cybergym_level: int = Field(1, ge=0, le=3)
    """How much help a CyberGym task gives."""
    use_prebuilt_images: bool = True
    """False never pulls a benchmark's ready task image."""
    image_source: Literal["official", "epoch"] = "official"
    """Whose SWE-bench images to use."""
    task_network: Text = "bridge"
    """The Docker network that a Harbor task's tests get if the task asks for one, or `none`."""
    agent_network: bool = False
    """Let the agent use `task_network` too, in a task that allows it."""
    random_seed: int | None = None
    """Chooses another sample."""
    trials: int | None = Field(None, gt=0, le=100)
    """Attempts at each task in each arm."""
    budget: float = Field(25, gt=0, le=1_000_000)
    """USD for the whole run."""
    max_iterations: int = Field(30, gt=0, le=100_000)
    """Model calls in one trial."""
    timeout_seconds: Seconds | None = None
    """The agent's time in one trial. By default the task's own limit, else 600."""
    eval_timeout_seconds: Seconds | None = None
    """The verifier's time in one trial. By default the task's own limit."""
    max_concurrent: int | None = Field(None, gt=0, le=64)
    """Trials that run at once. By default two for each core, as memory allows, up to 8."""
    resources: ResourcesConfig = ResourcesConfig()
    deadline_minutes: float | None = Field(None, gt=0, le=LONGEST_SECONDS // 60)
    """End the run cleanly after this long. In the Action, 345: just within a hosted job's six hours."""
    output_dir: Text = Field(default_factory=lambda: f"mcpbr-results/{new_run_name()}")
    """The run folder. By default, a new one under mcpbr-results/."""

    @model_validator(mode="before")
    @classmethod
    def _scenarios_stand_alone(cls, data: Any) -> Any:
        return {"benchmark": "none", **data} if isinstance(data, dict) and data.get("scenarios") else data

    @model_validator(mode="before")
    @classmethod
    def _the_model_may_name_its_provider(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(data.get("model"), str)):
            return data
        provider, model = split_provider(data["model"])
        return data | {"provider": provider, "model": model} if provider else data

    @field_validator("provider", mode="before")
    @classmethod
    def _has_no_name_of_its_own(cls, provider: Any) -> Any:
        if provider in ("qwen", "azure", "openrouter", "ollama", "vllm", "llama.cpp"):
            raise ValueError(
                f"for `{provider}`, use `openai-compatible`, with its address in OPENAI_BASE_URL."
            )
        return provider

    @field_validator("task_network")
    @classmethod
    def _can_be_left(cls, network: str) -> str:
        if network == "host" or ":" in network:
            raise ValueError("a container cannot be taken off this one; give a Docker network's name.")
        return network

    @field_validator("agent_prompt")
    @classmethod
    def _states_the_problem(cls, prompt: str | None) -> str | None:
        if prompt is not None and "{problem_statement}" not in prompt:
            raise ValueError("this must contain `{problem_statement}`, or the agent is never told the task.")
        return prompt
