"""Seeded faults between the Action and GitHub."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcpbr_action.github.publish import Publisher, Report
from mcpbr_action.github.reference_search import NARROWED, choose_reference
from mcpbr_action.github_api.client import Api
from mcpbr_action.record.store import read_run
from mcpbr_action.util.errors import InfraError
from tests.support.github import REPOSITORY, TOKEN, Refusal, zipped
from tests.support.github_events import pull_request, sha
from tests.support.runs import make_run, regressed_run

PULL = pull_request(sha(2), base=sha(1))
CALLS = ["list_artifacts", "run", "download", "user", "list_comments", "create_comment", "create_check"]
BRIEF = [Refusal(403, "Slow down", {"Retry-After": "0"}), Refusal(429, "Slow down", {"Retry-After": "0"})]


def store(github, digit, *more_files):
    run = make_run(complete=True, metadata={"commit": sha(digit)})
    files = {"results.json": run.model_dump_json(), **dict.fromkeys(more_files, "")}
    github.add_artifact(github.add_run(sha(digit)), zipped(files))


@pytest.fixture
def reference(api, event, tmp_path):
    def commit():
        shutil.rmtree(tmp_path / "reference", ignore_errors=True)
        choice = choose_reference(api, event(PULL), "mcpbr-results", "", tmp_path / "reference")
        return read_run(choice.reference.path).metadata.commit

    return commit


@pytest.mark.parametrize("seed", range(8))
def test_brief_faults_change_nothing(github, api, event, reference, seed):
    chance = random.Random(seed)
    store(github, 3)
    store(github, 1)
    for call in chance.sample(CALLS, 2):
        github.before(call, chance.choice([*BRIEF, Refusal(502)]))
    github.cut_download(announced=chance.random() < 0.5)
    if chance.random() < 0.5:
        github.lose_reply("create_comment")

    assert reference() == sha(1)
    assert Publisher(api, event(PULL), "").publish(Report.of_run(regressed_run(), None, None)) == (True, True)
    assert ["1 task regressed" in comment["body"] for comment in github.comments] == [True]
    assert [check["conclusion"] for check in github.checks] == ["failure"]


@pytest.mark.parametrize("call", ["download", "storage"])
def test_a_refused_download_never_lets_a_pull_request_pass_unchecked(github, reference, call):
    store(github, 1)
    github.before(call, Refusal(403))
    with pytest.raises(InfraError, match="run the job again later"):
        reference()


def test_a_narrowed_run_is_the_reference_only_for_want_of_a_full_one(github, reference):
    store(github, 1, NARROWED)
    assert reference() == sha(1)
    store(github, 3)
    assert reference() == sha(3)


@pytest.mark.parametrize("seed", range(4))
def test_jobs_that_post_at_once_leave_one_comment(github, event, seed):
    events = [event(PULL, run_id) for run_id in random.Random(seed).sample(range(500, 600), 3)]
    report = Report.of_run(regressed_run(), None, None)
    publishers = [Publisher(Api(github.url, TOKEN, REPOSITORY), each, "") for each in events]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda publisher: publisher.publish(report), publishers))
    assert [comment["body"].partition("\n")[2] for comment in github.comments] == [report.text]
