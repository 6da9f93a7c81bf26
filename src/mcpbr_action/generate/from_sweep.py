"""`calls` with no model: the arguments that the checks find, and what the server does with them twice."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from urllib.parse import urlsplit

import anyio

from mcpbr_action.checks.entry import run_checks
from mcpbr_action.checks.probe.arguments import good_arguments
from mcpbr_action.checks.probe.given_arguments import typed
from mcpbr_action.checks.tool_effects import DESTROYS, name_words, seems_to_read
from mcpbr_action.generate import patterns
from mcpbr_action.generate.outcome import KEPT, Drop, Fate, Tried
from mcpbr_action.generate.packs import Packs
from mcpbr_action.generate.workbench import Workbench
from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.record.transcript import ToolResult, Transcript
from mcpbr_action.replay.second_answers import SECONDS_APART
from mcpbr_action.run.calls import play_series
from mcpbr_action.run.evidence import Evidence
from mcpbr_action.server.altered import NONSENSE
from mcpbr_action.server.interface import SAMPLES
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.scenarios.matching import found_in, parsed, texts_of
from mcpbr_action.util.json_data import Json, as_object, compact_json, scalars
from mcpbr_action.util.text import map_text

_CREATES = {"create", "add", "write", "insert", "new"}
_PHRASE = re.compile(r"[^\W\d_]{2,}(?: [^\W\d_]+){0,3}")
# Two answers a second apart do not show that these change.
_CALENDAR = re.compile(
    r"(?i)\b(?:\w+day|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
)
_SHORTEST_VALUE, _LONGEST_VALUE = 5, 80
_SECRET = Fate(Drop.UNUSABLE, "It holds a secret.")


async def write_calls(
    bench: Workbench, server: Server, packs: Packs, tools: Sequence[Tool], note: Callable[[Tried], None]
) -> None:
    """A pack's calls share one server, so they are proven together, in their order."""
    found = await _arguments(bench, server, tools, packs.project.config.checks.call)
    if "workdir" in server.config.placeholders:
        samples = {name: content.decode() for name, content in SAMPLES.items()}
        wanted = {name: text for name, text in samples.items() if name in compact_json(found)}
        files = wanted | bench.fixture.get("files", {})
        bench.fixture = bench.fixture | {"files": files} if files else bench.fixture
    calls: list[Json] = [
        {"id": packs.new_id(f"call-{tool.name}"), "tool": tool.name, "arguments": found[tool.name]}
        for tool in sorted(tools, key=_turn)
    ]

    async def passing(why: Drop) -> dict[str, Transcript]:
        """Drops those that fail, until the rest pass without them."""
        while calls:
            played = await _play(bench, calls)
            if not (failed := [call for call in calls if played[call["id"]].outcome != "passed"]):
                return {name: evidence.transcript for name, evidence in played.items()}
            for call in failed:
                evidence = played[call["id"]]
                drop(
                    call,
                    Fate(why, evidence.grade.reason)
                    if evidence.grade
                    else Fate(Drop.UNSCORED, str(evidence.error)),
                )
        return {}

    def drop(call: Json, fate: Fate) -> None:
        calls.remove(call)
        note(Tried(call["tool"], call, fate))

    # Before any is loaded: that saves it in a file, and makes the words of its arguments public.
    for call in list(calls):
        if _holds_a_secret(bench, call):
            drop(call, _SECRET)
    first = await passing(Drop.REFUSED)
    await anyio.sleep(SECONDS_APART)
    second = await passing(Drop.UNSTEADY)
    own = _own_values(calls, bench.fixture)
    for call in list(calls):
        if not (expect := _expectation(call, first[call["id"]], second[call["id"]], own)):
            drop(call, Fate(Drop.CHECKS_NOTHING, "No part of its result can be relied on."))
        elif _holds_a_secret(bench, expect):
            drop(call, _SECRET)
        else:
            call["expect"] = expect
    await passing(Drop.UNSTEADY)
    for call in calls:
        note(Tried(call["tool"], {key: value for key, value in call.items() if value}, KEPT))


def _holds_a_secret(bench: Workbench, data: Json) -> bool:
    return "[redacted" in compact_json(bench.project.redact(data))


async def _arguments(
    bench: Workbench, server: Server, tools: Sequence[Tool], given: Mapping[str, Json]
) -> dict[str, Json]:
    """Those `given` in the config, or the sweep's, or the probe's, or else the probe's first guess."""
    listed = ServerInfo(tools=list(bench.tools))
    report = (await run_checks(bench.project, bench.setup.gateway, server, with_a_task=listed)).report
    swept = report.sweep.tools if report.sweep else {}
    found = report.working_calls() | {
        name: max(each.calls, key=len)
        for name, each in swept.items()
        if each.calls and each.ending == "success"
    }
    for tool in tools:
        if given.get(tool.name):
            found[tool.name] = typed(given[tool.name], tool.input_schema)
        elif tool.name not in found:
            definition = {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.input_schema,
            }
            found[tool.name] = next(iter(good_arguments(definition, "{workdir}", ["{workdir}"])), {})
    return {
        tool.name: map_text(found[tool.name], lambda text: text.replace("{root}", "{workdir}"))
        for tool in tools
    }


def _turn(tool: Tool) -> int:
    """Create, read, change, delete: so that each finds something there."""
    words = set(name_words(tool.name))
    if seems_to_read(tool.model_dump()):
        return 1
    return 3 if words & {*DESTROYS, "remove"} else 0 if words & _CREATES else 2


async def _play(bench: Workbench, calls: Sequence[Json]) -> Mapping[str, Evidence]:
    task = await bench.first_task("calls", {"calls": list(calls)})
    return await play_series(bench.setup.server, bench.setup.engine, task)


def _own_values(calls: Sequence[Json], fixture: Json) -> list[str]:
    """What the pack itself gives the server. Other data may be different tomorrow."""
    lines = (line for text in fixture.get("files", {}).values() for line in text.splitlines())
    given = [*scalars([call["arguments"] for call in calls]), *lines]
    values = dict.fromkeys(
        text.removeprefix("{workdir}/") for text in given if text not in ("false", "{workdir}")
    )
    return [text for text in values if _SHORTEST_VALUE <= len(text) <= _LONGEST_VALUE]


def _expectation(call: Json, first: Transcript, second: Transcript, own: Sequence[str]) -> Json:
    results = [played.server_calls[0].result for played in (first, second)]
    expect = _request(call, first.requests, second.requests)
    for pattern in _patterns(
        results[0], sorted(own, key=lambda text: text in compact_json(call["arguments"]))
    ):
        in_both = all(any(found_in(pattern, text) for text in texts_of(result)) for result in results)
        if in_both and found_in(pattern, NONSENSE) is None:
            return {"regex": pattern} | expect
    return expect


def _patterns(result: ToolResult, own: Sequence[str]) -> Iterator[str]:
    """The best first: a value of the pack's, a key of the JSON, and the words with which the text begins."""
    yield from map(patterns.exactly, own)
    if (data := next(parsed(result.as_written.text), None)) is not None:
        record = data[0] if isinstance(data, list) and data else data
        yield from (patterns.exactly(compact_json(key)) for key in as_object(record))
    phrases = _PHRASE.findall(result.as_written.text[:1000]) if data is None else []
    yield from (patterns.exactly(phrase) for phrase in phrases if not _CALENDAR.search(phrase))


def _request(call: Json, first: Sequence[SentRequest], second: Sequence[SentRequest]) -> Json:
    """The last one, since a sign-in or a look-up comes before the tool's own work."""
    if not (first and second):
        return {}
    sent, again = first[-1], second[-1]
    parts, other = (urlsplit(each.url).path.removeprefix("/").split("/") for each in (sent, again))
    if (sent.method, len(parts)) != (again.method, len(other)):
        return {}
    path = "/".join(part if part == same else "*" for part, same in zip(parts, other, strict=True))
    given, body = set(scalars(call["arguments"])), as_object(next(parsed(sent.body), None))
    passed_on = {
        key: value for key, value in body.items() if (inside := set(scalars(value))) and inside <= given
    }
    return {"request": f"{sent.method} /{path}"} | ({"request_json": passed_on} if passed_on else {})
