"""The JSON API. Starlette runs each plain function in a thread."""

from typing import Any, TypeVar

import anyio
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mcpbr_action.report.markdown import render_summary
from mcpbr_action.studio.state import Studio, inspect_dump, inspect_server
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.validation import Strict, explain

Body = TypeVar("Body", bound=Strict)


class NewServer(Strict):
    name: str
    target: str


class ForConfig(Strict):
    config: str


class Edit(ForConfig):
    path: str
    text: str
    version: str


class NewRun(ForConfig):
    scenarios: list[str] = []
    reference: str | None = None


class SavedTrial(ForConfig):
    run: str
    folder: str


def studio_of(request: Request) -> Studio:
    studio: Studio = request.app.state.studio
    return studio


def reply(data: Any, status: int = 200) -> Response:
    return Response(to_json(data), status, media_type="application/json")


async def _body(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        cause = explain(problem, model) if problem["loc"] else "send one JSON object."
        raise UsageError(f"In the request, {cause}") from None


def list_servers(request: Request) -> Response:
    return reply({"configs": studio_of(request).workspace.configs()})


async def add_server(request: Request) -> Response:
    new = await _body(request, NewServer)
    config = await anyio.to_thread.run_sync(studio_of(request).workspace.add_server, new.name, new.target)
    return reply({"config": config}, 201)


async def check_server(request: Request) -> Response:
    studio, config = studio_of(request), (await _body(request, ForConfig)).config
    to_check = await anyio.to_thread.run_sync(studio.request, config)
    studio.inspections.pop(config, None)
    studio.inspections[config] = found = await inspect_server(to_check)
    return reply(found)


async def score_dump(request: Request) -> Response:
    return reply(await inspect_dump(await request.body(), studio_of(request).workspace.checkout))


def list_files(request: Request) -> Response:
    return reply({"files": studio_of(request).workspace.files(request.query_params.get("config", ""))})


async def save_file(request: Request) -> Response:
    workspace, edit = studio_of(request).workspace, await _body(request, Edit)
    await anyio.to_thread.run_sync(workspace.save, edit.config, edit.path, edit.text, edit.version)
    return reply({"files": await anyio.to_thread.run_sync(workspace.files, edit.config)})


async def add_scenario(request: Request) -> Response:
    studio, saved = studio_of(request), await _body(request, SavedTrial)
    said = await anyio.to_thread.run_sync(studio.scenario_from, saved.config, saved.run, saved.folder)
    files = await anyio.to_thread.run_sync(studio.workspace.files, saved.config)
    return reply({"said": said, "files": files}, 201)


async def start_run(request: Request) -> Response:
    new = await _body(request, NewRun)
    live = await studio_of(request).start(new.config, new.scenarios, new.reference)
    return reply(live.state(None), 202)


async def watch_run(request: Request) -> Response:
    live, chosen = studio_of(request).live, request.query_params.get("trial", "")
    return reply(live and live.state(int(chosen[:9]) if chosen.isdecimal() else None))


async def stop_run(request: Request) -> Response:
    studio_of(request).stop()
    return await watch_run(request)


def list_runs(request: Request) -> Response:
    entries, unreadable = studio_of(request).history.entries()
    return reply({"runs": entries, "unreadable": unreadable})


def export_run(request: Request) -> Response:
    asked = request.query_params
    run = studio_of(request).history.record(request.path_params["id"], asked.get("reference"))
    match asked.get("format", "json"):
        case "json":
            return reply(run)
        case "markdown":
            return Response(render_summary(run), media_type="text/markdown")
    raise UsageError("`format` is `json` or `markdown`.")


ROUTES = [
    Route("/servers", list_servers),
    Route("/servers", add_server, methods=["POST"]),
    Route("/check", check_server, methods=["POST"]),
    Route("/score", score_dump, methods=["POST"]),
    Route("/files", list_files),
    Route("/files", save_file, methods=["PUT"]),
    Route("/scenarios", add_scenario, methods=["POST"]),
    Route("/live", watch_run),
    Route("/live", start_run, methods=["POST"]),
    Route("/live", stop_run, methods=["DELETE"]),
    Route("/runs", list_runs),
    Route("/runs/{id}", export_run),
]
