"""Which commit is the base, and fetching its files."""

import gzip
import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from mcpbr_action.github.base import MAX_FILES, CheckedOut, checked_out, revision, with_exact_base
from mcpbr_action.util.errors import InfraError
from tests.support.github import Refusal
from tests.support.github_events import MERGE_COMMIT, merge_group, on_branch, pull_request, push, release, sha

AS_USUAL = CheckedOut(Path(), MERGE_COMMIT)
# The branch left main at 1. GitHub's event says 2, and main was at 3 for the test merge.
PULL = pull_request(sha(9), base=sha(2), merged_into=sha(3))


@pytest.fixture
def find(github, api, event):
    for commit, parents in {1: [], 2: [1], 3: [2], 8: [1], 9: [8]}.items():
        github.history.commit(sha(commit), *map(sha, parents))
    github.refs["main"] = sha(3)
    PULL.happen_on(github)

    def find(trigger, checkout=AS_USUAL, target="main"):
        found, notes = with_exact_base(api, event(trigger), checkout, target)
        return found.base_commit, found.base_branch, *notes

    return find


@pytest.mark.parametrize(
    ("trigger", "base"),
    [
        (PULL, (sha(3), "main")),
        (pull_request(sha(9), base=sha(2), fork=True), (sha(3), "main")),
        (merge_group(sha(7), base=sha(6)), (sha(6), "main")),
        (push(sha(3), before=sha(1)), (sha(1), "main")),
        (push(sha(1)), (None, None)),
        (push(sha(9), "change", before=sha(8)), (sha(1), "main")),
        (on_branch("workflow_dispatch", sha(9), "change"), (sha(1), "main")),
        (on_branch("workflow_dispatch", sha(3)), (None, None)),
        (on_branch("schedule", sha(3)), (None, None)),
        (release(sha(3), "v1"), (None, None)),
    ],
)
def test_the_base_of_each_event(find, trigger, base):
    assert find(trigger) == base


def test_a_push_to_the_named_branch_has_the_commit_before_it(find):
    assert find(push(sha(9), "next", before=sha(8)), target="next") == (sha(8), "next")


def test_a_checkout_of_the_head_is_not_blamed_for_what_it_lacks(find):
    assert find(PULL, CheckedOut(Path(), sha(9))) == (sha(1), "main")


def test_a_commit_that_is_no_test_merge_leaves_the_events_base(github, find):
    github.history.commit(MERGE_COMMIT, sha(8))
    assert find(PULL) == (sha(2), "main")


def test_a_missing_permission_is_named_and_an_outage_is_an_error(github, find):
    github.before("git_commit", Refusal(503, "Unavailable", {"Retry-After": "600"}))
    with pytest.raises(InfraError, match="find the base: GitHub answered 503"):
        find(PULL)
    github.permissions.remove("contents")
    commit, _, note = find(PULL)
    assert (commit, "`contents: read`" in note) == (sha(2), True)


@pytest.mark.parametrize("place", [".", "server", "code/server"])
@pytest.mark.parametrize("detached", [True, False])
def test_the_checkout_is_found_wherever_the_workflow_put_it(tmp_path, event, place, detached):
    def repository(folder):
        git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        folder.mkdir(parents=True, exist_ok=True)
        for words in (["init"], ["commit", "--allow-empty", "-m", folder.name]):
            subprocess.run([*git, *words], check=True, capture_output=True)
        if detached:
            subprocess.run([*git, "checkout", "--detach"], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    repository(tmp_path / "work/another")
    head = repository(tmp_path / "work" / place)
    assert checked_out(tmp_path / "work", event(pull_request(head, sha(1)))) == CheckedOut(Path(place), head)
    assert checked_out(tmp_path / "work", event(PULL)) == AS_USUAL


@pytest.fixture
def unpack(api, tmp_path):
    def unpack(checkout=AS_USUAL):
        (folder := tmp_path / "scratch/base").mkdir(parents=True)
        revision(api, sha(1), "main", checkout).unpack(folder)
        return folder

    return unpack


def test_the_files_arrive_as_a_checkout_has_them_and_only_when_asked_for(github, api, unpack, tmp_path):
    (source := tmp_path / "source/bin").mkdir(parents=True)
    (source / "sérve it").write_text("#!/bin/sh\n")
    (source / "sérve it").chmod(0o755)
    for name, target in {"inside": "sérve it", "above": "../../outside", "absolute": tmp_path}.items():
        (source / name).symlink_to(target)
    github.history.commit(sha(1), files=source.parent)
    revision(api, sha(1), "main", AS_USUAL)
    assert github.calls == []

    github.before("tarball", Refusal(502))
    github.cut_download(announced=True)
    folder = unpack(CheckedOut(Path("server"), MERGE_COMMIT)) / "server/bin"
    assert {path.name for path in folder.iterdir()} == {"sérve it", "inside"}
    assert ((folder / "inside").read_text(), os.access(folder / "inside", os.X_OK)) == ("#!/bin/sh\n", True)
    assert ["Authorization" in headers for headers in github.blob_headers] == [False, False]


def header(name, **fields):
    member = tarfile.TarInfo(name)
    for key, value in fields.items():
        setattr(member, key, value)
    return member.tobuf()


def cut_between_files():
    buffer = io.BytesIO()
    with gzip.open(buffer, "wb") as archive:
        archive.write(header("top/one"))
        archive.flush()
        return buffer.getvalue()


@pytest.mark.parametrize(
    ("archive", "reason"),
    [
        (lambda: gzip.compress(header("top/../outside")), "cannot be unpacked"),
        (lambda: gzip.compress(header("top/pipe", type=tarfile.FIFOTYPE)), "cannot be unpacked"),
        (lambda: gzip.compress(header("top/huge", size=5 * 10**9)), "unpacks to more than"),
        (lambda: gzip.compress(header("top") * (MAX_FILES + 1), 1), "unpacks to more than"),
        (cut_between_files, "cannot be unpacked"),
        (lambda: b"<html>", "cannot be unpacked"),
    ],
)
def test_a_bad_archive_is_refused_and_writes_nothing_outside(github, unpack, tmp_path, archive, reason):
    github.history.archives[sha(1)] = archive()
    with pytest.raises(InfraError, match=reason):
        unpack()
    assert [path.name for path in (tmp_path / "scratch").iterdir()] == ["base"]


@pytest.mark.parametrize(("status", "words"), [(403, "`contents: read`"), (404, "GitHub answered 404")])
def test_files_that_github_withholds_are_no_mistake_that_ends_the_run(github, unpack, status, words):
    github.before("tarball", Refusal(status))
    with pytest.raises(InfraError, match=words):
        unpack()
