import struct
from datetime import UTC, datetime

import pytest

from mcpbr_action.github.event import read_event
from mcpbr_action.github.reference_search import choose_reference
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Metadata, Run
from mcpbr_action.record.store import read_run
from mcpbr_action.util.errors import InfraError, UsageError
from tests.support.github import WORKFLOW, Refusal, zipped
from tests.support.github_events import merge_group, on_branch, pull_request, push, release, sha

PULL = pull_request(sha(9), base=sha(8))


def results(commit, complete=True):
    metadata = Metadata(
        timestamp=datetime.now(UTC), commit=commit, version="1", config_location=Location(path="c")
    )
    return {"results.json": Run(metadata=metadata, complete=complete).model_dump_json()}


@pytest.fixture
def store(github):
    def store(digit, run=None, **artifact):
        run_id = github.add_run(sha(digit), **run or {})
        github.add_artifact(run_id, **{"archive": zipped(results(sha(digit)))} | artifact)
        return run_id

    return store


@pytest.fixture
def choose(api, event, tmp_path):
    def choose(trigger=PULL, wanted="", run_id=9000):
        return choose_reference(api, event(trigger, run_id), "mcpbr-results", wanted, tmp_path / "reference")

    return choose


def commit_of(choice):
    return read_run(choice.reference.path).metadata.commit


def overstated():
    """An archive whose directory declares a member of 4.2 GB."""
    archive = bytearray(zipped(results(sha(2))))
    struct.pack_into("<I", archive, archive.index(b"PK\x01\x02") + 24, 4_200_000_000)
    return bytes(archive)


def test_the_newest_run_of_the_default_branch_is_found_on_any_page(github, store, choose):
    store(1)
    for _ in range(120):
        store(5, {"branch": "change", "event": "pull_request"})
    store(2, {"workflow": f"acme/notes/{WORKFLOW}@main"})
    choice = choose()
    assert (commit_of(choice), choice.reference.named, choice.becomes_reference) == (sha(2), False, False)
    assert "base commit 8888888 has no stored run" in choice.notes[0]
    assert github.calls.count("run") <= 2


@pytest.mark.parametrize("trigger", [PULL, merge_group(sha(9), base=sha(8)), push(sha(9), before=sha(8))])
def test_the_base_commit_beats_a_newer_run(store, choose, trigger):
    store(8)
    store(2)
    choice = choose(trigger)
    assert (commit_of(choice), choice.notes) == (sha(8), ())


def test_a_pull_request_to_a_release_branch_is_compared_with_its_base(store, choose):
    store(8, {"branch": "release/1"})
    store(2)
    assert commit_of(choose()) == sha(8)


@pytest.mark.parametrize("digit", [2, 8], ids=["newest", "at the base commit"])
@pytest.mark.parametrize(
    ("run", "artifact"),
    [
        ({"fork": True}, {}),
        ({"event": "pull_request"}, {}),
        ({"event": "workflow_run"}, {}),
        ({"workflow": ".github/workflows/other.yml"}, {}),
        ({}, {"name": "mcpbr-results-node"}),
        ({}, {"workflow_run": None}),
    ],
)
def test_runs_from_elsewhere_are_never_downloaded(github, store, choose, digit, run, artifact):
    store(1)
    store(digit, run, **artifact)
    assert commit_of(choose()) == sha(1)
    assert github.calls.count("download") == 1


@pytest.mark.parametrize(
    ("artifact", "reason"),
    [
        ({"expired": True}, "has expired"),
        ({"archive": None}, "has expired"),
        (
            {"archive": zipped(results(sha(2), complete=False) | {"stale": ""})},
            "stopped early or had too many errors",
        ),
        ({"archive": zipped({"results.json": "{"})}, "holds no results"),
        ({"archive": zipped({"other.txt": ""})}, "holds no results"),
        ({"archive": b"<html>"}, "is not a readable archive"),
        ({"archive": zipped(results(sha(2)) | {"../outside": ""})}, "names files outside"),
        ({"archive": overstated()}, "unpacks to more than"),
        ({"size_in_bytes": 2_000_000_000}, "is larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_run_is_passed_over_and_named(store, choose, tmp_path, artifact, reason):
    store(1)
    store(2, **artifact)
    choice = choose()
    assert commit_of(choice) == sha(1)
    assert f"the run at 2222222 {reason}" in choice.notes[0]
    assert {path.name for path in tmp_path.rglob("*")} == {"event.json", "reference", "results.json"}


def test_running_an_old_commit_again_does_not_make_it_the_newest(github, store, choose):
    old = store(1)
    store(2)
    github.add_artifact(old, zipped(results(sha(1))))
    assert commit_of(choose()) == sha(2)


def test_a_repeated_push_is_not_its_own_reference(store, choose):
    store(1)
    own = store(2)
    choice = choose(push(sha(2)), run_id=own)
    assert (commit_of(choice), choice.becomes_reference) == (sha(1), True)


@pytest.mark.parametrize(
    ("trigger", "stored"),
    [
        (on_branch("schedule", sha(1)), True),
        (on_branch("workflow_dispatch", sha(2)), True),
        (on_branch("workflow_dispatch", sha(2), "next"), False),
        (pull_request(sha(2), base=sha(1), branch="main", fork=True), False),
        (merge_group(sha(2), base=sha(1)), False),
        (release(sha(1), "v1"), False),
    ],
)
def test_only_the_default_branch_becomes_the_reference(store, choose, trigger, stored):
    store(1)
    choice = choose(trigger)
    assert (commit_of(choice), choice.becomes_reference) == (sha(1), stored)


def test_the_storage_service_never_sees_the_token(github, store, choose):
    store(1)
    github.before("download", Refusal(503))
    assert commit_of(choose()) == sha(1)
    assert ["Authorization" in headers for headers in github.blob_headers] == [False]


def test_without_the_workflows_file_its_name_decides(github, api, store, tmp_path):
    store(1)
    github.runs[store(2)]["name"] = "nightly"
    event = read_event(PULL.variables(tmp_path, 9000) | {"GITHUB_WORKFLOW_REF": ""})
    assert commit_of(choose_reference(api, event, "mcpbr-results", "", tmp_path / "reference")) == sha(1)


def test_with_no_reference_the_note_says_why(github, store, choose):
    assert "stored no `mcpbr-results` artifact for `main`" in choose().notes[0]
    store(1, expired=True)
    assert "the run at 1111111 has expired" in choose().notes[0]


@pytest.mark.parametrize(
    ("status", "advice"), [(403, "`actions: read`"), (401, "`github-token`"), (404, "`github-token`")]
)
def test_a_token_that_cannot_look_stops_every_run_but_the_default_branchs(github, choose, status, advice):
    github.before("list_artifacts", Refusal(status), Refusal(status))
    with pytest.raises(UsageError, match=advice):
        choose()
    choice = choose(push(sha(2)))
    assert (choice.reference, choice.becomes_reference, choice.lookup_failed) == (None, True, True)
    assert advice in choice.notes[0]


@pytest.mark.parametrize(
    ("wanted", "digit"),
    [("next", 2), ("refs/heads/next", 2), ("v1", 1), ("v2", 3), ("1111111", 1), (sha(1), 1)],
)
def test_a_branch_tag_or_commit_can_be_named(github, store, choose, wanted, digit):
    store(1)
    store(2, {"branch": "next"})
    store(3, {"branch": "v2", "event": "release"})
    store(8)
    github.refs["v1"] = sha(1)
    choice = choose(wanted=wanted)
    assert (commit_of(choice), choice.reference.named) == (sha(digit), True)


def test_a_named_reference_must_exist_except_on_its_own_first_run(store, choose):
    store(1)
    with pytest.raises(UsageError, match="artifact for `next`; run this workflow on it first"):
        choose(wanted="next")
    first = choose(push(sha(2), "next"), wanted="next")
    assert (first.reference, first.becomes_reference) == (None, True)


def test_an_outage_is_not_mistaken_for_a_missing_named_reference(github, choose):
    github.before("list_artifacts", Refusal(503, "Unavailable", {"Retry-After": "600"}))
    with pytest.raises(InfraError, match="GitHub answered 503"):
        choose(wanted="next")


def test_a_run_of_the_base_commit_on_another_branch_does_not_displace_the_branchs_own(github, store, choose):
    store(8)
    store(8, {"branch": "trial", "event": "workflow_dispatch"})
    assert choose().branch == "main"


def test_a_long_outage_does_not_bury_the_good_reference(store, choose):
    store(1)
    for _ in range(30):
        store(2, archive=zipped(results(sha(2), complete=False)))
    assert commit_of(choose()) == sha(1)
