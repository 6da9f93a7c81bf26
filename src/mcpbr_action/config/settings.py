"""What a config file may say."""

import uuid
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from mcpbr_action.config.mcpbr_keys import OTHER_PROVIDERS
from mcpbr_action.config.sections import ChecksConfig, Prices, ReplayConfig, ResourcesConfig
from mcpbr_action.config.server import ServerConfig, Text
from mcpbr_action.record.gate_settings import GateConfig
from mcpbr_action.util.validation import LONGEST_SECONDS, Seconds, Strict


def new_run_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


class Config(Strict):
    """One run."""

    mcp_server: ServerConfig
    model: Text = "sonnet"
    """`opus`, `sonnet`, `haiku` or an exact model id."""
    provider: Literal["anthropic", "bedrock", "vertex"] = "anthropic"
    """Who serves the model. The address and the credentials come from the environment."""
    prices: dict[str, Prices] = {}
    """Prices by exact model id, for models or rates that are not built in."""
    agent_harness: Literal["claude-code", "builtin"] | None = None
    """The agent. By default Claude Code for tasks with a workspace; other tasks always get `builtin`."""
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

    @field_validator("provider", mode="before")
    @classmethod
    def _speaks_the_messages_api(cls, provider: Any) -> Any:
        if provider in OTHER_PROVIDERS:
            raise ValueError(
                f"mcpbr's `{provider}` is not supported: use `anthropic`, "
                "with ANTHROPIC_BASE_URL set to an endpoint that speaks the Messages API."
            )
        return provider

    @field_validator("agent_prompt")
    @classmethod
    def _states_the_problem(cls, prompt: str | None) -> str | None:
        if prompt is not None and "{problem_statement}" not in prompt:
            raise ValueError("this must contain `{problem_statement}`, or the agent is never told the task.")
        return prompt
