"""The studio's pages, from the report's templates."""

from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from mcpbr_action.report import checks, wording
from mcpbr_action.report.html.overview import tool_sizes
from mcpbr_action.report.html.page import render_page
from mcpbr_action.studio.api import studio_of


def page(request: Request, name: str, status: int = 200, **values: object) -> HTMLResponse:
    studio = studio_of(request)

    def link(path: str, **query: str) -> str:
        return f"{quote(path)}?{urlencode(query | {'token': studio.token})}"

    scripts = {"server": ("trace", "studio/editor", "studio/live"), "runs": ("studio/runs",)}.get(name, ())
    content = render_page(
        f"studio/{name}",
        sheet="studio/studio",
        scripts=["dom", "studio/api", *scripts],
        connect="'self'",
        link=link,
        configs=studio.workspace.configs(),
        **{"config": None, **values},
    )
    return HTMLResponse(content, status)


def server(request: Request) -> HTMLResponse:
    studio = studio_of(request)
    config = request.query_params.get("config") or next(iter(studio.workspace.configs()), None)
    if config is None:
        return add(request)
    found = studio.inspections.get(config)
    return page(
        request,
        "server",
        config=config,
        files=[file.model_dump() for file in studio.workspace.files(config)],
        found=found,
        findings=checks.ranked_findings(found.run) if found else [],
        tools=tool_sizes(found.run) if found else [],
        runs=studio.history.entries()[0],
    )


def add(request: Request) -> HTMLResponse:
    return page(request, "add")


def runs(request: Request) -> HTMLResponse:
    entries, unreadable = studio_of(request).history.entries()
    trends: dict[str, list[object]] = {}
    for entry in reversed(entries):
        if entry.summary.mcp and entry.summary.mcp.total:
            trends.setdefault(entry.server, []).append(entry)
    return page(request, "runs", runs=entries, unreadable=unreadable, trends=trends, money=wording.money)


def report(request: Request) -> HTMLResponse:
    history = studio_of(request).history
    return HTMLResponse(history.report(request.path_params["id"], request.query_params.get("reference")))


ROUTES = [Route("/", server), Route("/add", add), Route("/runs", runs), Route("/runs/{id}", report)]
