"""What scripts/act runs: a user's own workflow under act, with its artifacts kept for the next run."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from mcpbr_action.cli.init.starter_files import workflow_for
from mcpbr_action.config.workspaces import repository_of
from mcpbr_action.record.store import REPORT
from mcpbr_action.util.text import loggable
from tests.support.act import Act
from tests.support.github import WORKFLOW, GitHub
from tests.support.github_events import pull_request, push, sha
from tests.support.github_history import archive_of

BASE = "base.tar.gz"
TRIGGERS = {"push": push(sha(1), before=sha(1)), "pull_request": pull_request(sha(2), base=sha(1))}


def rehearse(folder, kept, event, *options):
    """`kept` holds the last artifacts of each event."""
    project = repository_of(folder)
    own = workflow_for(project, folder.relative_to(project).as_posix())
    workflow = own.relative_to(project).as_posix() if own.exists() else WORKFLOW
    if not (project / workflow).exists():
        sys.exit(f"error: There is no {workflow}. Run this in the folder of one of the servers.")
    if os.environ.get("ANTHROPIC_API_KEY"):
        options = ("--secret=ANTHROPIC_API_KEY", *options)
    with tempfile.TemporaryDirectory(prefix="mcpbr-act-") as scratch, GitHub() as github:
        earlier = github.add_run(sha(1))
        for archive in kept.glob("push/*.zip"):
            github.add_artifact(earlier, archive.read_bytes(), archive.stem)
        if base := base_of(project, kept):
            github.history.archives[sha(1)] = base
        if event == "push":
            kept.mkdir(parents=True, exist_ok=True)
            (kept / BASE).write_bytes(archive_of(project))
        act = Act(Path(scratch), project, github, workflow=workflow)
        outcome = act.launch(TRIGGERS[event], options, os.environ)
        for comment in github.comments:
            print("\nThe pull request gets this comment:\n\n" + loggable(comment["body"].partition("\n")[2]))
        for check in github.checks:
            print(loggable(f"\nCheck run {check['name']}: {check['conclusion']}. {check['output']['title']}"))
        for archive in outcome.uploads.iterdir():
            keep(archive, kept / event)
    return 0 if outcome.succeeded else 1


def base_of(project, kept):
    """The files of the last push, or else those of the repository's own default branch."""
    if (kept / BASE).exists():
        return (kept / BASE).read_bytes()
    for branch in ("main", "master", "origin/HEAD"):
        command = ["git", "archive", "--format=tar.gz", "--prefix=base/", branch]
        if (done := subprocess.run(command, cwd=project, capture_output=True)).returncode == 0:
            return done.stdout
    return None


def keep(archive, folder):
    unpacked = folder / archive.stem
    shutil.rmtree(unpacked, ignore_errors=True)
    with zipfile.ZipFile(archive) as files:
        files.extractall(unpacked)
    shutil.copy(archive, folder)
    if (unpacked / REPORT).exists():
        print(f"Report: {unpacked / REPORT}")


if __name__ == "__main__":
    sys.exit(rehearse(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *sys.argv[3:]))
