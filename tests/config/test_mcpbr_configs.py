"""mcpbr's config files and flags: each one works, asks for nothing, or is refused by name."""

import re
from pathlib import Path

import pytest

from mcpbr_action.cli.run import run
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import Config
from mcpbr_action.util.errors import UsageError
from tests.support.project import command
from tests.support.run_request import request_for
from tests.tasks import projects

SERVER = "mcp_server:\n  command: npx\n"
DOCS = Path(__file__).parents[2] / "docs"

# All 60 top-level keys of mcpbr 0.14 but `mcp_server`, by their defaults.
DEFAULTS = {
    "null": """mcp_server_a mcp_server_b agent_prompt sample_size task_ids random_seed stratify_field
        filter_difficulty filter_category filter_tags thinking_budget budget claude_code_version cache_dir
        output_dir sandbox prompt_security audit_log_file cloud_storage notify_slack_webhook
        notify_discord_webhook notify_email slack_bot_token slack_channel github_token rate_limit_rpm
        global_seed data_retention_days max_failures resume_from_checkpoint""",
    "false": """comparison_mode cache_enabled disable_logs enable_profiling audit_enabled wandb_enabled
        deterministic_mode record_environment""",
    "true": "use_prebuilt_images continue_on_error",
    "0": "notify_progress_interval notify_progress_time_minutes",
    "1": "cybergym_level checkpoint_interval",
    "anthropic": "provider",
    "claude-code": "agent_harness",
    "sonnet": "model",
    "swe-bench-verified": "benchmark",
    "sequential": "sampling_strategy",
    "300": "timeout_seconds",
    "600": "eval_timeout_seconds",
    "4": "max_concurrent",
    "10": "max_iterations",
    "{}": "volumes",
    "{mode: local, azure: null}": "infrastructure",
    "mcpbr": "wandb_project",
    "adaptive": "rate_limit_strategy",
    "none": "redaction_level",
    "[]": "exclude_result_fields",
}
KEYS = {key: value for value, keys in DEFAULTS.items() for key in keys.split()}
DECISIVE = """comparison_mode mcp_server_a mcp_server_b sampling_strategy stratify_field filter_difficulty
    filter_tags thinking_budget volumes sandbox prompt_security redaction_level exclude_result_fields"""
FLAGS = """--config --model --provider --harness --benchmark --level --prompt --budget --no-prebuilt --sample
    --task --filter-difficulty --filter-category --filter-tags --sampling-strategy --random-seed
    --stratify-field --mcp-only --baseline-only --output --report --yaml --output-junit --output-xml
    --output-html --output-pdf --output-markdown --output-dir --verbose --log-file --log-dir --disable-logs
    --profile --baseline-results --regression-threshold --retry-failed --from-task --reset-state --state-dir
    --no-incremental --trial-mode --skip-health-check --skip-preflight --slack-webhook --discord-webhook
    --email-to --email-from --smtp-host --smtp-port --smtp-user --smtp-password --notify-slack
    --notify-discord --notify-email --slack-bot-token --slack-channel --github-token --upload-to --wandb
    --wandb-project"""
OUR_FLAGS = {flag for option in run.params for flag in option.opts}


@pytest.fixture
def load(tmp_path):
    def load(text, *flags, **environ):
        (tmp_path / "mcpbr.yaml").write_text(text)
        return request_for(list(flags), environ, Checkout(tmp_path, confined=True)).project.config

    return load


def test_every_key_loads_at_its_default(load):
    server = "  name: mcpbr\n  args: []\n  env: {}\n  startup_timeout_ms: 60000\n  tool_timeout_ms: 900000\n"
    server += "  setup_command: null\n  setup_timeout_ms: 900000\n  setup_only: False\n"
    server += "  disallowed_native_tools: []\n  system_prompt_append: null\n"
    config = load(SERVER + server + "".join(f"{key}: {value}\n" for key, value in KEYS.items()))
    assert len(KEYS) == 59
    assert (config.benchmark, config.timeout_seconds, config.max_iterations) == (
        "swe-bench-verified",
        300,
        10,
    )
    assert (config.budget, config.mcp_server.tool_timeout_ms) == (25, 900_000)


def test_a_config_of_the_older_kind_loads(load):
    config = load(
        SERVER + "  args: [-y, files, '{workdir}']\n  env: {MODE: '${MODE:-quiet}'}\n"
        "benchmark: swe-bench\ndataset: SWE-bench/SWE-bench_Verified\ntask_ids: [a__b-1]\n"
    )
    assert (config.dataset, config.task_ids) == ("SWE-bench/SWE-bench_Verified", ["a__b-1"])
    assert (config.mcp_server.args[-1], config.mcp_server.env) == ("{workdir}", {"MODE": "quiet"})


@pytest.mark.parametrize("key", sorted(KEYS.keys() - Config.model_fields.keys() - set(DECISIVE.split())))
def test_a_key_that_leaves_the_result_alone_is_named_and_passed_over(tmp_path, key):
    [line] = projects.load(tmp_path, benchmark="none", **{key: "${UNSET}"}).ignored
    assert line.startswith(f"mcpbr.yaml:3: mcpbr's `{key}` has no effect: ")


def test_a_run_says_which_keys_it_passes_over(tmp_path):
    (tmp_path / "mcpbr.yaml").write_text(
        "mcp_server: {command: 'false'}\nbenchmark: none\ninfrastructure: {mode: azure}\ncache_dir:\n"
    )
    for name in ("run", "validate"):
        done = command(name, cwd=tmp_path)
        said = re.findall(r"mcpbr.yaml:\d: .*", done.stdout + done.stderr)
        assert said == [
            "mcpbr.yaml:3: mcpbr's `infrastructure` has no effect: "
            "point DOCKER_HOST at another engine, or use --shard."
        ]


@pytest.mark.parametrize("key", DECISIVE.split())
def test_a_key_that_would_change_the_result_is_refused_at_its_line(load, key):
    with pytest.raises(UsageError, match=rf"^mcpbr\.yaml:3: mcpbr's `{key}` is not supported: \S+ \S+"):
        load(f"{SERVER}{key}: ${{UNSET}}\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  setup_only: true", "`setup_only`"),
        ("provider: qwen", "`qwen`.*`openai-compatible`.*OPENAI_BASE_URL"),
    ],
)
def test_a_value_that_we_cannot_honour_is_refused_at_its_line(load, line, message):
    with pytest.raises(UsageError, match=rf"^mcpbr\.yaml:3: .*{message}"):
        load(SERVER + line)


@pytest.mark.parametrize("flag", ["-y", "--no-wandb", *sorted(set(FLAGS.split()) - OUR_FLAGS)])
def test_a_flag_that_we_lack_is_refused_with_advice(load, flag):
    with pytest.raises(UsageError, match=f"^mcpbr's {flag} is not supported: [a-z-]"):
        load(SERVER, flag, "value")


def test_flags_override_their_keys(load):
    flags = "-m opus -p vertex --harness builtin -b cybergym --level 3 -n 2 --no-prebuilt --random-seed 0"
    config = load(SERVER + "random_seed: 5", *flags.split(), "--filter-category=a", "--filter-category=b")
    assert (config.model, config.provider, config.agent_harness) == ("opus", "vertex", "builtin")
    assert (config.benchmark, config.cybergym_level, config.sample_size) == ("cybergym", 3, 2)
    assert (config.use_prebuilt_images, config.random_seed, config.filter_category) == (False, 0, ["a", "b"])
    assert load(SERVER).use_prebuilt_images


@pytest.mark.parametrize(
    ("argv", "message"),
    [(["-c", "absent.yaml"], "Cannot read absent.yaml"), (["smoke-test"], "`smoke-test` is not supported")],
)
def test_run_is_the_default_command_and_their_others_get_advice(tmp_path, argv, message):
    result = command(*argv, cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr


def test_the_manual_has_every_key_and_flag():
    page = (DOCS / "configuration.md").read_text()
    names = {*Config.model_fields, *ServerConfig.model_fields, *OUR_FLAGS}
    assert {name for name in names if not re.search(rf"`{name}[` ]", page)} == set()
