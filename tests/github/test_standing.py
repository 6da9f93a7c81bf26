"""Which manual runs may take the reference's place."""

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.settings import Config
from mcpbr_action.gate.experiment import departures
from mcpbr_action.github.reference_search import NARROWED, ReferenceChoice
from mcpbr_action.github.request import Inputs, departures_of, read_request, with_credentials
from mcpbr_action.github.standing import standing_of, write_standing
from mcpbr_action.run.request import ReferenceFile
from tests.support.github_events import on_branch, push, sha

CONFIG = """\
mcp_server: {command: serve, env: {API: '${API:-https://one.example}', TOKEN: '${SERVICE_TOKEN:-}'}}
max_iterations: ${TURNS:-30}
"""
MANUAL = on_branch("workflow_dispatch", sha(2))


@pytest.fixture
def standing(tmp_path, event):
    for name in ("mcpbr.yaml", "other.yaml"):
        (tmp_path / name).write_text(CONFIG)
    (stored := tmp_path / "reference").mkdir()

    def standing(trigger, env=(), *, first=False, **inputs):
        """If it is the `first`, it is kept as the reference of the next."""
        given = {f"INPUT_{name.upper()}": value for name, value in ({"docker": "host"} | inputs).items()}
        read = Inputs(with_credentials(given | dict(env)))
        found = departures_of(read_request(read, Checkout(tmp_path), ""), read)
        choice = ReferenceChoice(None if first else ReferenceFile(stored), becomes_reference=True)
        result = standing_of(event(trigger), found, choice)
        if first:
            write_standing(stored, result.files)
        return result

    return standing


@pytest.mark.parametrize(
    "change",
    [
        *({"extra_args": flags} for flags in ("-m haiku", "-M", "-n 2", "--trials 1", "--provider bedrock")),
        *({"extra_args": flags} for flags in ("--no-prebuilt", "--random-seed 0", "-c other.yaml")),
        {"extra_args": "--regression-threshold 1"},
        {"extra_args": "--baseline-results old"},
        {"config": "other.yaml"},
        {"server": "serve --fewer-tools"},
        {"reference": "v1"},
        {"image": "other:1"},
        {"anthropic_base_url": "https://proxy.example"},
        {"env": {"TURNS": "2"}},
        {"env": {"API": "https://staging.example"}},
        {"an_input_of_a_later_release": "on"},
    ],
    ids=str,
)
def test_any_change_to_the_experiment_narrows_a_manual_run_unless_pushes_make_it_too(standing, change):
    standing(push(sha(1)), first=True)
    narrowed = standing(MANUAL, **change)
    assert (narrowed.becomes_reference, NARROWED in narrowed.files) == (False, True)

    assert NARROWED not in standing(push(sha(1)), first=True, **change).files
    assert standing(MANUAL, **change).becomes_reference
    assert not standing(MANUAL).becomes_reference


def test_what_changes_no_result_does_not_narrow_it(standing, tmp_path):
    standing(push(sha(1)), {"SERVICE_TOKEN": "old-one", "API": "pg://me:old-pass-1@db"}, first=True)
    (tmp_path / "mcpbr.yaml").write_text(CONFIG + "model: haiku\n")
    renewed = {"SERVICE_TOKEN": "new-one", "API": "pg://me:new-pass-2@db"}
    flags = "--fresh -v --model haiku --output-junit j.xml --deadline 5"
    result = standing(MANUAL, renewed, extra_args=flags, budget="3", fail_on="never", github_token="abcdefg")
    assert (result.becomes_reference, NARROWED in result.files) == (True, False)


def test_with_no_good_reference_only_an_override_of_the_config_narrows_it(standing):
    assert NARROWED in standing(MANUAL, first=True, extra_args="-n 2").files
    assert NARROWED in standing(MANUAL, extra_args="-n 2").files
    assert NARROWED not in standing(MANUAL, config="other.yaml").files


def test_a_reference_that_does_not_say_how_it_was_made_gives_way_only_to_a_plain_run(standing):
    assert standing(MANUAL).becomes_reference
    assert not standing(MANUAL, config="other.yaml").becomes_reference


def test_a_run_that_could_not_read_the_history_does_not_replace_it(event):
    choice = ReferenceChoice(None, becomes_reference=True, lookup_failed=True)
    assert NARROWED in standing_of(event(push(sha(2))), {}, choice).files


def test_a_new_key_of_the_config_counts_without_being_listed():
    class Later(Config):
        effort: int = 1

    written, used = (Later(mcp_server={"command": "serve"}, effort=effort) for effort in (1, 2))
    assert departures(written, used, {}) == {"effort": 2}
