"""The part of the stand-in for GitHub with which a change is proposed: commits, pull requests and reviews."""

import hashlib
import json
import re
from urllib.parse import unquote

from tests.support.github_spec import filled

_REPO = "/repos/{owner}/{repo}"
_PULL = f"{_REPO}/pulls/{{pull_number}}"
ROUTES = {
    "git_ref": ("GET", f"{_REPO}/git/ref/{{ref}}", "contents"),
    "create_tree": ("POST", f"{_REPO}/git/trees", "write contents"),
    "create_commit": ("POST", f"{_REPO}/git/commits", "write contents"),
    "create_ref": ("POST", f"{_REPO}/git/refs", "write contents"),
    "create_pull": ("POST", f"{_REPO}/pulls", "pull-requests"),
    "pull_files": ("GET", f"{_PULL}/files", "read pull-requests"),
    "list_review_comments": ("GET", f"{_PULL}/comments", "read pull-requests"),
    "create_review_comment": ("POST", f"{_PULL}/comments", "pull-requests"),
}


class Refusal(Exception):
    def __init__(self, status, message="Refused", headers=None):
        self.reply = (status, {"message": message, "documentation_url": ""}, headers or {})


class Changes:
    def __init__(self):
        self.objects = {}
        """The trees and commits that were made, as they were asked for."""
        self.patches = {}
        """By path, the pull request's diff, from its first `@@`."""
        self.review_comments = []

    def _store(self, body):
        sha = hashlib.sha1(json.dumps(body).encode()).hexdigest()
        self.objects[sha] = body
        return sha

    def _ref_json(self, branch):
        url = f"{self._base}/git/refs/heads/{branch}"
        return filled("git-ref", ref=f"refs/heads/{branch}", url=url, object={"sha": self.refs[branch]})

    def _git_ref(self, request):
        if (branch := unquote(request.names["ref"]).removeprefix("heads/")) not in self.refs:
            raise Refusal(404, "Not Found")
        return 200, self._ref_json(branch), {}

    def _create_tree(self, request):
        self._known(request.body["base_tree"].removeprefix("tree-of-"))
        return 201, filled("git-tree", sha=self._store(request.body)), {}

    def _create_commit(self, request):
        if request.body["tree"] not in self.objects:
            raise Refusal(422, "Tree SHA does not exist")
        self.history.commit(sha := self._store(request.body), *map(self._known, request.body["parents"]))
        return 201, filled("git-commit", sha=sha), {}

    def _create_ref(self, request):
        if (branch := request.body["ref"].removeprefix("refs/heads/")) in self.refs:
            raise Refusal(422, "Reference already exists")
        self.refs[branch] = self._known(request.body["sha"])
        return 201, self._ref_json(branch), {}

    def _create_pull(self, request):
        head, base = request.body["head"], request.body["base"]
        taken = any(pull["head"]["ref"] == head and pull["state"] == "open" for pull in self.pulls)
        if taken or not {head, base} <= self.refs.keys() or len(request.body["body"]) > 65_536:
            raise Refusal(422, "Validation Failed")
        number, name = next(self._ids), "{owner}/{repo}".format(**request.names)
        self.add_pull(self.refs[head], self.refs[base], number, head, name)
        page = f"https://github.com/{name}/pull/{number}"
        self.pull(number).update(title=request.body["title"], body=request.body["body"], html_url=page)
        self.pull(number)["base"]["ref"] = base
        return 201, filled("pull-request", number=number, html_url=page), {}

    def _pull_files(self, request):
        files = [filled("diff-entry", filename=path, patch=patch) for path, patch in self.patches.items()]
        return 200, *self._page(request, files)

    def _list_review_comments(self, request):
        return 200, *self._page(request, list(map(_review_comment, self.review_comments)))

    def _create_review_comment(self, request):
        body = request.body
        hunks = re.findall(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", self.patches.get(body["path"], ""))
        spans = (range(int(start), int(start) + int(length or 1)) for start, length in hunks)
        if not any(body.get("start_line", body["line"]) in span and body["line"] in span for span in spans):
            raise Refusal(422, "Validation Failed: the line must be part of the diff")
        if body["commit_id"] != self.pull(int(request.names["pull_number"]))["head"]["sha"]:
            raise Refusal(422, "Validation Failed: commit_id is not part of the pull request")
        self.review_comments.append(body)
        return 201, _review_comment(body), {}


def _review_comment(given):
    return filled("pull-request-review-comment", body=given["body"], path=given["path"])
