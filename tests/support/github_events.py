"""The events that GitHub starts a workflow with."""

import json
from dataclasses import dataclass, replace

from tests.support.github import REPOSITORY, WORKFLOW


def sha(digit):
    return str(digit) * 40


MERGE_COMMIT = sha("f")


@dataclass
class Trigger:
    name: str
    commit: str
    ref: str
    branch: str
    payload: dict
    merged_into: str | None = None
    """The first parent of a pull request's test merge."""

    @property
    def from_fork(self):
        pull = self.payload.get("pull_request")
        return bool(pull) and pull["head"]["repo"]["full_name"] != REPOSITORY

    def happen_on(self, github):
        """Give the stand-in the commits and the pull request that GitHub would have by now."""
        parents, pull = github.history.parents, self.payload.get("pull_request")
        before = pull["base"]["sha"] if pull else self.payload.get("merge_group", {}).get("base_sha")
        before = before or self.payload.get("before", sha(0))
        if before != sha(0):
            parents.setdefault(before, [])
        parents.setdefault(self.commit, [] if before == sha(0) else [before])
        if self.name == "push":
            github.refs[self.branch] = self.commit
        if pull:
            parents[MERGE_COMMIT] = [self.merged_into or before, self.commit]
            github.refs["main"] = self.merged_into or before
            if not github.pull(7):
                github.add_pull(self.commit, before, 7, self.branch, pull["head"]["repo"]["full_name"])
            github.pull(7)["head"]["sha"] = self.commit

    def variables(self, folder, run_id):
        """Writes the payload into `folder`, and returns what the runner would set."""
        repository = {"repository": {"full_name": REPOSITORY, "default_branch": "main"}}
        path = folder / "event.json"
        path.write_text(json.dumps(({} if self.name == "schedule" else repository) | self.payload))
        return {
            "GITHUB_EVENT_NAME": self.name,
            "GITHUB_EVENT_PATH": str(path),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_REF": self.ref,
            "GITHUB_SHA": MERGE_COMMIT if "pull_request" in self.payload else self.commit,
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_WORKFLOW": "mcpbr",
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/{WORKFLOW}@{self.ref}",
        }


def on_branch(name, commit, branch="main", **payload):
    return Trigger(name, commit, f"refs/heads/{branch}", branch, payload)


def push(commit, branch="main", before=None, sender="someone"):
    payload = {"ref": f"refs/heads/{branch}", "after": commit, "before": before or sha(0)}
    return on_branch("push", commit, branch, **payload, sender={"login": sender})


def pull_request(commit, base, branch="change", fork=False, name="pull_request", merged_into=None):
    head = {"sha": commit, "ref": branch, "repo": {"full_name": "someone/notes" if fork else REPOSITORY}}
    pull = {"number": 7, "head": head, "base": {"sha": base, "ref": "main"}}
    return Trigger(
        name,
        commit,
        "refs/pull/7/merge",
        branch,
        {"action": "synchronize", "number": 7, "pull_request": pull},
        merged_into,
    )


def relabelled(trigger, label, action="labeled"):
    return replace(trigger, payload=trigger.payload | {"action": action, "label": {"name": label}})


def merge_group(commit, base):
    group = {"head_sha": commit, "base_sha": base, "base_ref": "refs/heads/main"}
    return on_branch("merge_group", commit, f"gh-readonly-queue/main/pr-7-{base}", merge_group=group)


def release(commit, tag):
    return Trigger(
        "release", commit, f"refs/tags/{tag}", tag, {"action": "published", "release": {"tag_name": tag}}
    )


def workflow_run(run_id, commit, repository="someone/notes", **fields):
    """The end of a pull request's run. The event's own commit is the default branch's tip."""
    run = {"id": run_id, "run_attempt": 1, "event": "pull_request", "conclusion": "success"}
    run |= {"head_sha": commit, "head_branch": "change", "head_repository": {"full_name": repository}}
    return on_branch("workflow_run", sha("e"), action="completed", workflow_run=run | fields)
