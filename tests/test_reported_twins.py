"""The twins in benchmarks/reported agree with their index, and its runner reads a record rightly."""

import json
from collections import Counter

import pytest

from benchmarks.reported.running import HERE, Twin, own_twins, reasons_in
from benchmarks.reported.twins.__main__ import TWINS
from benchmarks.reported.twins.protocol import Server
from mcpbr_action.record.behaviour import BehaviourChange
from mcpbr_action.record.run import Finding


def test_the_index_lists_each_twin_once() -> None:
    assert sorted(twin.name for twin in own_twins()) == sorted(TWINS)


def test_the_sets_have_the_sizes_that_the_readme_gives() -> None:
    assert Counter((twin.set, twin.kind) for twin in own_twins()) == {
        ("tuned", "bug"): 120,
        ("tuned", "harmless"): 60,
        ("held-out", "bug"): 40,
        ("held-out", "harmless"): 20,
    }


def test_the_held_out_folder_has_the_held_out_set_alone() -> None:
    in_folder = {name for name, twin in TWINS.items() if ".held_out." in twin.__module__}
    assert in_folder == {twin.name for twin in own_twins() if twin.set == "held-out"}


def test_each_held_out_twin_comes_from_a_repository_of_its_own() -> None:
    entries = json.loads((HERE / "index.json").read_text())
    sources = [(entry["set"], "/".join(entry["address"].lower().split("/")[3:5])) for entry in entries]
    uses = Counter(repository for _, repository in sources)
    assert {uses[repository] for name, repository in sources if name == "held-out"} == {1}


@pytest.mark.parametrize("twin", own_twins(), ids=lambda twin: twin.name)
def test_only_twins_marked_as_using_the_network_need_a_token(
    twin: Twin, monkeypatch: pytest.MonkeyPatch
) -> None:
    """`--local` trusts that mark to keep requests from being sent outside a seal."""
    monkeypatch.delenv("SERVICE_TOKEN", raising=False)
    server = Server()
    if twin.network:
        with pytest.raises(SystemExit, match="SERVICE_TOKEN"):
            TWINS[twin.name](server, False)
        monkeypatch.setenv("SERVICE_TOKEN", "dummy")
    TWINS[twin.name](server, False)
    assert server.tools
    assert server.tools.keys() == server.handlers.keys()


def test_old_findings_and_notes_do_not_count_as_shown() -> None:
    findings = [
        Finding(rule="old", severity="error", message="", fix="", new=False),
        Finding(rule="aside", severity="note", message="", fix=""),
        Finding(rule="fresh", severity="warning", message="", fix=""),
    ]
    change = BehaviourChange(tool="search", kind="request", before="a", now="b")
    record = {"findings": [f.model_dump() for f in findings], "behaviour_changes": [change.model_dump()]}
    assert reasons_in(record) == ["warning fresh", "behaviour request"]
