"""A loopback stand-in for GitHub's API, with its limits and its pagination.

Every request and reply is checked against GitHub's description; leaving the `with` block fails on a mismatch.
"""

import io
import itertools
import json
import threading
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github_changes import ROUTES, Changes, Refusal
from tests.support.github_history import History
from tests.support.github_spec import Operation, filled

REPOSITORY = "acme/notes"
REPOSITORY_ID = 1000
TOKEN = "dummy-github-token-5f2c9a"
BOT = "github-actions[bot]"
WORKFLOW = ".github/workflows/mcpbr.yml"

_REPO = "/repos/{owner}/{repo}"
_ROUTES = {
    "user": ("GET", "/user", None),
    "commit": ("GET", f"{_REPO}/commits/{{ref}}", "contents"),
    "git_commit": ("GET", f"{_REPO}/git/commits/{{commit_sha}}", "contents"),
    "list_commits": ("GET", f"{_REPO}/commits", "contents"),
    "compare": ("GET", f"{_REPO}/compare/{{basehead}}", "contents"),
    "tarball": ("GET", f"{_REPO}/tarball/{{ref}}", "contents"),
    "pull": ("GET", f"{_REPO}/pulls/{{pull_number}}", "read pull-requests"),
    "commit_pulls": ("GET", f"{_REPO}/commits/{{commit_sha}}/pulls", "read pull-requests"),
    "list_artifacts": ("GET", f"{_REPO}/actions/artifacts", "actions"),
    "download": ("GET", f"{_REPO}/actions/artifacts/{{artifact_id}}/{{archive_format}}", "actions"),
    "run": ("GET", f"{_REPO}/actions/runs/{{run_id}}", "actions"),
    "run_artifacts": ("GET", f"{_REPO}/actions/runs/{{run_id}}/artifacts", "actions"),
    "list_pulls": ("GET", f"{_REPO}/pulls", "read pull-requests"),
    "list_comments": ("GET", f"{_REPO}/issues/{{issue_number}}/comments", None),
    "create_comment": ("POST", f"{_REPO}/issues/{{issue_number}}/comments", "pull-requests"),
    "edit_comment": ("PATCH", f"{_REPO}/issues/comments/{{comment_id}}", "pull-requests"),
    "delete_comment": ("DELETE", f"{_REPO}/issues/comments/{{comment_id}}", "pull-requests"),
    "create_check": ("POST", f"{_REPO}/check-runs", "checks"),
    "edit_check": ("PATCH", f"{_REPO}/check-runs/{{check_run_id}}", "checks"),
    "check": ("GET", f"{_REPO}/check-runs/{{check_run_id}}", None),
    **ROUTES,
}


@dataclass
class Request:
    path: str
    query: dict
    body: dict
    names: dict = field(default_factory=dict)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class GitHub(Changes):
    def __init__(self):
        super().__init__()
        self.permissions = {"contents", "actions", "read pull-requests", "pull-requests", "checks"}
        self.login = BOT
        self.refs, self.pulls = {}, []
        self.history = History()
        self.collect_uploads = lambda: None
        self.comments, self.checks, self.artifacts, self.runs = [], [], [], {}
        self.calls, self.blob_headers, self.violations = [], [], []
        self._blobs, self._before, self._after = {}, {}, {}
        self._ids, self._ticks = itertools.count(101), itertools.count()
        self._operations = {name: Operation(method, path) for name, (method, path, _) in _ROUTES.items()}
        self._lock = threading.RLock()

    def __enter__(self):
        self._servers = [serve(self._api), serve(self._storage)]
        self.url, self._storage_url = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)
        self._base = f"{self.url}/repos/{REPOSITORY}"
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()
        assert not self.violations

    def before(self, call, *steps):
        """For each of the next requests of this kind: a Refusal to answer with, or something to do first."""
        self._before.setdefault(call, []).extend(steps)

    def lose_reply(self, call):
        """The next request of this kind takes effect, and is answered with 502."""
        self._after.setdefault(call, []).append(Refusal(502))

    def cut_download(self, *, announced):
        """The next archive arrives halved. Unless the full size is `announced`, HTTP sees nothing wrong."""
        self._before.setdefault("storage", []).append(announced)

    def add_pull(self, commit, base, number=7, branch="change", repository="someone/notes"):
        head = {"sha": commit, "ref": branch, "label": f"{repository.partition('/')[0]}:{branch}"}
        head["repo"] = {"full_name": repository}
        fields = {"number": number, "url": f"{self._base}/pulls/{number}", "state": "open", "head": head}
        self.pulls.append(filled("pull-request-simple", **fields, base={"sha": base, "ref": "main"}))

    def set_labels(self, *names, number=7):
        self.pull(number)["labels"] = [filled("label", name=name, description="") for name in names]

    def pull(self, number):
        return next((pull for pull in self.pulls if pull["number"] == number), None)

    def merge(self, *commits, number=7):
        """`commits` are those that the target branch has gained by it, oldest first."""
        self.pull(number).update(state="closed", merged_at=self._now(), merge_commit_sha=commits[-1])
        self.history.merged_by |= dict.fromkeys(commits, number)

    def add_run(self, commit, branch="main", event="push", workflow=WORKFLOW, fork=False):
        run_id = next(self._ids)
        self.runs[run_id] = {
            "id": run_id,
            "url": f"{self._base}/actions/runs/{run_id}",
            "artifacts_url": f"{self._base}/actions/runs/{run_id}/artifacts",
            "name": "mcpbr",
            "path": workflow,
            "event": event,
            "head_sha": commit,
            "head_branch": branch,
            "created_at": self._now(),
            "repository": {"id": REPOSITORY_ID},
            "head_repository": {"id": REPOSITORY_ID + fork},
        }
        return run_id

    def add_artifact(self, run_id, archive, name="mcpbr-results", **fields):
        """With None for `archive`, it is still listed but its download is gone."""
        run, artifact_id = self.runs[run_id], next(self._ids)
        self._blobs[artifact_id] = archive
        source = {key: run[key] for key in ("id", "head_branch", "head_sha")}
        source |= {"repository_id": REPOSITORY_ID, "head_repository_id": run["head_repository"]["id"]}
        artifact = {
            "id": artifact_id,
            "name": name,
            "size_in_bytes": len(archive or b""),
            "url": f"{self._base}/actions/artifacts/{artifact_id}",
            "archive_download_url": f"{self._base}/actions/artifacts/{artifact_id}/zip",
            "created_at": self._now(),
            "workflow_run": source,
        }
        self.artifacts.append(filled("artifact", **artifact | fields))

    def rerun_all_jobs(self, run_id):
        """Unlike a re-run of some jobs, this takes away what the earlier attempts stored."""
        self.artifacts = [each for each in self.artifacts if each["workflow_run"]["id"] != run_id]

    def add_comment(self, body, login=BOT, issue=7):
        comment_id = next(self._ids)
        comment = filled(
            "issue-comment",
            id=comment_id,
            url=f"{self._base}/issues/comments/{comment_id}",
            issue_url=f"{self._base}/issues/{issue}",
            user=login and {"login": login},
            body=body,
        )
        self.comments.append(comment)
        return comment

    def _now(self):
        return f"{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=next(self._ticks)):%Y-%m-%dT%H:%M:%SZ}"

    def _storage(self, method, request, headers):
        self.blob_headers.append(dict(headers))
        _, kind, name = request.path.split("/")
        archive = self._blobs[int(name)] if kind == "artifact" else self.history.archives[name]
        if not self._before.get("storage"):
            return 200, archive, {}
        fault = self._before["storage"].pop(0)
        if isinstance(fault, Refusal):
            return fault.reply
        return 200, archive[: len(archive) // 2], {"Content-Length": len(archive)} if fault else {}

    def _api(self, method, request, headers):
        for call, operation in self._operations.items():
            if operation.method == method and (found := operation.pattern.fullmatch(request.path)):
                request.names = found.groupdict()
                with self._lock:
                    status, body, extra = self._answer(call, request, headers.get("Authorization", ""))
                complaints = operation.request_complaints(request.query, request.body)
                complaints += operation.reply_complaints(status, body)
                self.violations += [f"{operation.name}: {complaint}" for complaint in complaints]
                return status, body, extra
        self.violations.append(f"unexpected {method} {request.path}")
        return Refusal(404, "Not Found").reply

    def _answer(self, call, request, authorization):
        self.calls.append(call)
        try:
            if authorization.partition(" ")[2] != TOKEN:
                raise Refusal(401, "Bad credentials")
            if "repo" in request.names and "{owner}/{repo}".format(**request.names) != REPOSITORY:
                raise Refusal(404, "Not Found")
            if _ROUTES[call][2] not in {None, *self.permissions}:
                raise Refusal(403, "Resource not accessible by integration")
            _take(self._before.get(call))
            reply = getattr(self, f"_{call}")(request)
            _take(self._after.get(call))
            return reply
        except Refusal as refusal:
            return refusal.reply

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        return items[(page - 1) * size : page * size], {"Link": link} if page * size < len(items) else {}

    def _user(self, request):
        if self.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return 200, filled("private-user", login=self.login, url=f"{self.url}/users/{self.login}"), {}

    def _commit(self, request):
        if not (sha := self.refs.get(unquote(request.names["ref"]))):
            raise Refusal(422, "No commit found for SHA")
        return 200, filled("commit", sha=sha, url=f"{self._base}/commits/{sha}"), {}

    def _known(self, ref):
        if (sha := self.refs.get(unquote(ref), ref)) not in self.history.parents:
            raise Refusal(404, "Not Found")
        return sha

    def _git_commit(self, request):
        sha = self._known(request.names["commit_sha"])
        parents = [{"sha": parent, "url": "", "html_url": ""} for parent in self.history.parents[sha]]
        return 200, filled("git-commit", sha=sha, parents=parents, tree={"sha": f"tree-of-{sha}"}), {}

    def _list_commits(self, request):
        page, headers = self._page(request, self.history.ancestors(self._known(request.query["sha"])))
        return 200, [filled("commit", sha=sha) for sha in page], headers

    def _compare(self, request):
        if not (sha := self.history.merge_base(*map(self._known, request.names["basehead"].split("...")))):
            raise Refusal(404, "No common ancestor")
        return 200, filled("commit-comparison", merge_base_commit={"sha": sha}), {}

    def _tarball(self, request):
        if (sha := request.names["ref"]) not in self.history.archives:
            raise Refusal(404, "Not Found")
        return 302, None, {"Location": f"{self._storage_url}/legacy.tar.gz/{sha}?token=abc"}

    def _pull(self, request):
        if not (pull := self.pull(int(request.names["pull_number"]))):
            raise Refusal(404, "Not Found")
        return 200, filled("pull-request", **{key: pull[key] for key in ("number", "url", "labels")}), {}

    def _commit_pulls(self, request):
        """The one that merged it, and for a commit that is not on the default branch, open ones too."""
        if (sha := request.names["commit_sha"]) not in self.history.parents:
            raise Refusal(422, "No commit found for SHA")
        pulls = [pull for pull in self.pulls if pull["number"] == self.history.merged_by.get(sha)]
        if sha not in self.history.ancestors(self.refs.get("main")):
            still_open = (pull for pull in self.pulls if pull["state"] == "open")
            pulls += [pull for pull in still_open if sha in self.history.ancestors(pull["head"]["sha"])]
        return 200, *self._page(request, pulls)

    def _list_artifacts(self, request):
        named = [item for item in self.artifacts if request.query.get("name") in (None, item["name"])]
        # GitHub promises no order.
        page, headers = self._page(request, named[::2] + named[1::2])
        return 200, {"total_count": len(named), "artifacts": page}, headers

    def _run_artifacts(self, request):
        self.collect_uploads()
        own = [item for item in self.artifacts if item["workflow_run"]["id"] == int(request.names["run_id"])]
        page, headers = self._page(request, own)
        return 200, {"total_count": len(own), "artifacts": page}, headers

    def _list_pulls(self, request):
        wanted = request.query["state"], request.query["head"]
        return 200, *self._page(
            request, [p for p in self.pulls if (p["state"], p["head"]["label"]) == wanted]
        )

    def _download(self, request):
        artifact = _by_id(self.artifacts, request.names["artifact_id"])
        if artifact["expired"] or self._blobs[artifact["id"]] is None:
            raise Refusal(410, "Artifact has expired")
        return 302, None, {"Location": f"{self._storage_url}/artifact/{artifact['id']}?signature=abc"}

    def _run(self, request):
        return 200, filled("workflow-run", **_by_id(self.runs.values(), request.names["run_id"])), {}

    def _list_comments(self, request):
        suffix = f"/issues/{request.names['issue_number']}"
        return 200, *self._page(
            request, [item for item in self.comments if item["issue_url"].endswith(suffix)]
        )

    def _create_comment(self, request):
        return 201, self.add_comment(_comment_body(request), self.login, request.names["issue_number"]), {}

    def _edit_comment(self, request):
        comment = _by_id(self.comments, request.names["comment_id"])
        comment["body"] = _comment_body(request)
        return 200, comment, {}

    def _delete_comment(self, request):
        self.comments.remove(_by_id(self.comments, request.names["comment_id"]))
        return 204, None, {}

    def _create_check(self, request):
        if not self.login.endswith("[bot]"):
            raise Refusal(403, "You must authenticate via a GitHub App.")
        annotations = _annotations(request)
        self.checks.append(request.body | {"id": next(self._ids), "annotations": annotations})
        return 201, self._check_json(self.checks[-1]), {}

    def _edit_check(self, request):
        check = _by_id(self.checks, request.names["check_run_id"])
        check.update(request.body, annotations=check["annotations"] + _annotations(request))
        return 200, self._check_json(check), {}

    def _check(self, request):
        return 200, self._check_json(_by_id(self.checks, request.names["check_run_id"])), {}

    def _check_json(self, check):
        return filled(
            "check-run",
            **{key: check[key] for key in ("id", "name", "head_sha", "conclusion")},
            url=f"{self._base}/check-runs/{check['id']}",
            check_suite={"id": 1},
            output={"annotations_count": len(check["annotations"])},
        )


def _take(steps):
    if steps:
        step = steps.pop(0)
        if isinstance(step, Refusal):
            raise step
        step()


def _by_id(items, text):
    for item in items:
        if item["id"] == int(text):
            return item
    raise Refusal(404, "Not Found")


def _comment_body(request):
    if len(request.body["body"]) > 65_536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return request.body["body"]


def _annotations(request):
    output = request.body["output"]
    notes = output.get("annotations", [])
    if (
        len(notes) > 50
        or len(output["summary"].encode()) > 65_535
        or not all(note["path"] and note["message"] and len(note["title"]) <= 255 for note in notes)
    ):
        raise Refusal(422, "Validation Failed")
    return notes


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        # As a registry it is tried with TLS first, and the refusal needs a status line.
        default_request_version = "HTTP/1.0"

        def respond(self):
            address, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(address.path, dict(parse_qsl(address.query)), json.loads(sent or "{}"))
            status, body, headers = answer(self.command, request, self.headers)
            content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server
