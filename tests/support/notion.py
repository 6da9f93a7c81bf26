"""A small fake of Notion's API and a scripted agent. As a script, it records examples/notion anew."""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from tests.support.act import EXAMPLES
from tests.support.project import Example, command
from tests.support.web_apis import WebApi

EXAMPLE = EXAMPLES / "notion"
TOKEN = "ntn_" + "0fTheFakeWorkspace" * 2
PAGE = "59833787-2cf9-4fdf-8782-e53db20768a5"
_MADE = {"created_time": "2026-02-02T09:00:00.000Z", "last_edited_time": "2026-02-02T09:00:00.000Z"}


def _text(words):
    return [{"type": "text", "text": {"content": words, "link": None}, "plain_text": words, "href": None}]


def _list(kind, results):
    return (
        200,
        {"object": "list", "results": results, "next_cursor": None, "has_more": False, "type": kind},
        [],
    )


def _error(status, code):
    return status, {"object": "error", "status": status, "code": code, "message": code.replace("_", " ")}, []


class NotionApi(WebApi):
    """One page with one paragraph. It wants its token and a version, as Notion does."""

    def __init__(self):
        super().__init__()
        self.blocks = []
        self._add("We launch on 14 March.")

    def _add(self, words):
        block = {
            "object": "block",
            "id": f"c02fc1d3-db8b-45c5-a222-{len(self.blocks):012}",
            "type": "paragraph",
        }
        self.blocks.append(block | {"paragraph": {"rich_text": _text(words)}} | _MADE)
        return self.blocks[-1]

    def answer(self, method, path, headers, body):
        if headers["authorization"] != f"Bearer {TOKEN}":
            return _error(401, "unauthorized")
        if not headers["notion-version"]:
            return _error(400, "missing_version")
        given = json.loads(body or "{}")
        if (method, path) == ("POST", "/v1/search"):
            title = {"title": {"id": "title", "type": "title", "title": _text("Launch plan")}}
            page = {"object": "page", "id": PAGE, "in_trash": False, "properties": title} | _MADE
            return _list("page_or_data_source", [page] * (given.get("query", "").lower() in "launch plan"))
        if path != f"/v1/blocks/{PAGE}/children":
            return _error(404, "object_not_found")
        if method == "PATCH":
            texts = (child["paragraph"]["rich_text"][0]["text"]["content"] for child in given["children"])
            return _list("block", list(map(self._add, texts)))
        return _list("block", self.blocks)


def policy(request):
    """It takes the page's id, and its answer, from the results."""
    if not request.tool("API-post-search"):
        return say("I cannot see Notion.")
    if not request.results:
        query = "llamas" if "llamas" in request.prompt else "Launch plan"
        return call(request.tool("API-post-search"), {"query": query})
    if not (pages := json.loads(request.results[0]).get("results")):
        return say("There is no such page.")
    page = {"block_id": pages[0]["id"]}
    if "Append" in request.prompt and len(request.results) == 1:
        text = {"rich_text": [{"type": "text", "text": {"content": "Ready to ship."}}]}
        children = [{"type": "paragraph", "paragraph": text}]
        return call(request.tool("API-patch-block-children"), page | {"children": children})
    if len(request.results) == 1 + ("Append" in request.prompt):
        return call(request.tool("API-get-block-children"), page)
    return say("\n".join(re.findall(r'"plain_text":\s*"([^"]*)"', request.results[-1])))


def copy_example(root):
    project = Example(shutil.copytree(EXAMPLE, root))
    # npx needs a network, and the test engine may have no bridge.
    project.configure({"network": "host", "startup_timeout_ms": 300_000}, checks=False)
    return project


def record(root):
    """In a copy of the example, whose server is pointed at the fake."""
    project = copy_example(root)
    shutil.rmtree(root / "recordings", ignore_errors=True)
    env = {"NOTION_TOKEN": "${NOTION_TOKEN}", "BASE_URL": "${NOTION_URL:-https://api.notion.com}"}
    project.configure({"env": env})
    with NotionApi() as api, ScriptedModel(policy) as model:
        return command("record", cwd=root, NOTION_TOKEN=TOKEN, NOTION_URL=api.url, **model.environ)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        done = record(Path(scratch, "notion"))
        print(done.stderr, done.stdout, sep="")
        if not done.returncode:
            shutil.copytree(Path(scratch, "notion/recordings"), EXAMPLE / "recordings", dirs_exist_ok=True)
    sys.exit(done.returncode)
