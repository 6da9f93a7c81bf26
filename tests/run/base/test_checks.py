"""The base as a control for the checks, and waivers of breaking changes."""

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.run.base.tree import server_in

AGAINST = "--against=main"


@pytest.fixture
def saved(repository):
    """The flag for a reference, in which both tools work."""
    repository.config["checks"] = {}
    repository.code(tools=["peek", "count"])
    repository.commit()
    assert repository.check("-o", repository.top / "main.json").returncode == 0
    return f"--baseline-results={repository.top}/main.json"


@pytest.mark.parametrize("change", [{"tools": ["peek"]}, {"tools": ["peek", "count"], "throws": ["count"]}])
def test_with_no_reference_a_break_is_found_and_can_be_accepted(repository, saved, change):
    repository.code(**change)
    failed, accepted = repository.check(AGAINST), repository.check(AGAINST, "--accept")
    assert (failed.returncode, "1 breaking change" in failed.stdout, "--accept" in failed.stdout) == (
        1,
        True,
        True,
    )
    assert (accepted.returncode, "Accepted: 1 breaking change" in accepted.stdout) == (0, True)


def test_tools_that_fail_on_the_base_too_are_an_outage(repository, saved):
    repository.backend.write_text("Internal error.")
    assert repository.check(saved).returncode == 1
    done = repository.check(saved, AGAINST)
    assert (done.returncode, "outage" in done.stdout, "PARTIAL" in done.stdout) == (0, True, True)


def test_a_break_that_was_merged_since_the_reference_is_shown_and_not_blamed(repository, saved):
    repository.code(tools=["peek"])
    repository.commit()
    done = repository.check(saved, AGAINST)
    assert (done.returncode, "on the base too" in done.stdout, "PARTIAL" in done.stdout) == (0, True, True)


@pytest.mark.parametrize("earlier", ["base", "reference"])
def test_a_waiver_covers_only_the_change_that_it_came_with(repository, saved, earlier):
    flag = AGAINST if earlier == "base" else saved
    waiver = {"rule": "breaking-change", "tool": "*", "reason": "Nobody counts."}
    repository.config["checks"] = {"waivers": [waiver]}
    repository.code(tools=["peek"])
    first = repository.check(flag, "-o", repository.top / "main.json")
    assert (first.returncode, "a waiver of `breaking-change` in `*` is new" in first.stdout) == (0, True)
    repository.commit()
    repository.code(tools=["look"])
    assert repository.check(flag).returncode == 1
    waiver["reason"] = "`peek` is now `look`."
    assert repository.check(flag).returncode == 0


def test_a_waived_break_of_a_snapshot_stays_waived_and_a_later_one_fails(repository, saved):
    repository.check("--write-snapshot=tools.json")
    waiver = {"rule": "breaking-change", "tool": "*", "reason": "Nobody counts."}
    repository.config["checks"] = {"snapshot": "tools.json", "waivers": [waiver]}
    repository.code(tools=["peek"])
    assert repository.check(saved, "-o", repository.top / "main.json").returncode == 0
    repository.commit()
    assert [repository.check(flag).returncode for flag in (saved, AGAINST)] == [0, 0]
    repository.code(tools=["look"])
    assert [repository.check(flag).returncode for flag in (saved, AGAINST)] == [1, 1]


def test_a_saved_list_has_no_base(repository):
    repository.check("--write-snapshot=tools.json")
    done = repository.check("tools.json", AGAINST)
    assert (done.returncode, "--snapshot" in done.stderr) == (2, True)


def test_the_base_is_not_taken_to_set_a_timeout_that_its_config_leaves_out(tmp_path):
    server = ServerConfig(command="python3", args=["server.py"])
    assert server_in(tmp_path / "base", server, Checkout(tmp_path)).model_fields_set == {"command", "args"}
