"""A reference that was not stored, and a re-run that pays again, are never silent."""

import os
import subprocess

import pytest

from tests.github.action.test_shards import AGAIN, PULL, whole_job
from tests.support.act import ROOT, Act
from tests.support.github_events import push, sha

ENTERPRISE = {"GITHUB_SERVER_URL": "https://git.example.com"}


def test_a_re_run_of_all_jobs_says_that_it_pays_again_and_no_other_does(job, github, model):
    assert "pays again" not in whole_job(job, PULL).log
    again = {"run_id": job.run_id, "env": AGAIN}
    model.requests.clear()
    assert ("pays again" in whole_job(job, PULL, **again).log, model.requests) == (False, [])

    github.rerun_all_jobs(job.run_id)
    step = job(PULL, **again)
    assert model.requests and "::warning title=This re-run pays again" in step.log
    assert "paid for again" in github.comments[0]["body"]


@pytest.mark.parametrize(("fail_on", "upload"), [("", "required"), ("regression", None)])
def test_a_reference_has_to_be_stored_unless_errors_may_pass(job, fail_on, upload):
    assert job(push(sha(1)), fail_on=fail_on).outputs.get("upload") == upload


def test_on_enterprise_server_the_workflow_is_told_to_upload_until_it_does(job):
    first = whole_job(job, push(sha(1)), env=ENTERPRISE)
    assert (first.status, first.outputs["upload"]) == (0, "impossible")
    assert "::warning title=No reference is stored" in first.log and "Enterprise Server" in first.summary
    later = job(PULL, env=ENTERPRISE)
    assert "Enterprise Server" not in later.log + later.summary


def test_on_enterprise_server_a_shard_is_refused_before_any_spend(job, model):
    assert (job(PULL, shard="1/2", env=ENTERPRISE).status, model.requests) == (2, [])


@pytest.mark.parametrize(
    ("artifact", "upload", "status", "said"),
    [
        ("mcpbr-results", "required", 3, "The reference was not stored"),
        ("mcpbr-results", "", 0, "a re-run pays for its trials again"),
        ("mcpbr-shard-1-of-2", "", 3, "This shard's results were not uploaded"),
    ],
)
def test_a_missing_upload_is_in_the_log_and_the_summary(tmp_path, artifact, upload, status, said):
    environ = {"PATH": os.environ["PATH"], "ARTIFACT": artifact, "UPLOAD": upload}
    environ["GITHUB_STEP_SUMMARY"] = summary = tmp_path / "summary"
    done = subprocess.run([ROOT / "scripts/action/not-uploaded"], env=environ, capture_output=True, text=True)
    assert (done.returncode, said in done.stdout, said in summary.read_text()) == (status, True, True)


def test_under_act_a_reference_that_was_not_uploaded_fails_the_job(tmp_path, project, github, model):
    act = Act(tmp_path, project, github, "mcpbr.yml")
    outcome = act.run(push(sha(1)), model.url, variables={"STORAGE_QUOTA_IS_USED_UP": "1"})
    # From the summary, since act may lose the last output of a step that fails.
    assert not outcome.succeeded and "> The reference was not stored" in outcome.log
