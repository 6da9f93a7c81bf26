"""The steps of a sweep."""

from mcpbr_action.checks.observations import Call, Live, Observations, Swept, SweptTool
from mcpbr_action.checks.probe.given_arguments import typed
from mcpbr_action.checks.sweep.client_habits import try_client_habits
from mcpbr_action.checks.sweep.operations import operation_reads, operations
from mcpbr_action.checks.sweep.search import Search
from mcpbr_action.checks.sweep.session import Session, Spent
from mcpbr_action.checks.sweep.state import sweep_state
from mcpbr_action.checks.sweep.state.choice import local_tools
from mcpbr_action.checks.sweep.state.recording import enter
from mcpbr_action.checks.sweep.tool import ToolSweep
from mcpbr_action.checks.sweep.upsets import Upsetter
from mcpbr_action.checks.tool_effects import DESTROYS, name_words, why_not
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.behaviour import Sweep, ToolBehaviour
from mcpbr_action.record.check_report import Leniency
from mcpbr_action.util.json_data import Json, mapping_at, text_at

_FRESH_STARTS = 4
_KEPT_BYTES = 16 * 2**20

Part = tuple[str, str]
"""A tool's name, and one of its operations."""


class Sweeper:
    def __init__(
        self, seen: Observations, settings: ChecksConfig, before: Sweep | None, session: Session
    ) -> None:
        """`before` is the reference's sweep."""
        named = {tool["name"]: tool for tool in reversed(seen.tools) if isinstance(tool.get("name"), str)}
        self._tools = dict(sorted(named.items(), key=lambda each: _turn(each[1], "")))
        self._parts = {
            (name, label): narrowed
            for name, tool in self._tools.items()
            for label, narrowed in operations(tool).items()
        }
        self._settings = settings
        self._before = before.tools if before else {}
        self._version = text_at(seen.server_info, "version")
        self._session = session
        self._upsetter = Upsetter(self._session)
        self._done: dict[Part, ToolSweep] = {}
        self._swept = Swept()
        self._leniencies: list[Leniency] = []
        self._state_calls: list[Call] = []

    async def run(self, live: Live) -> list[Call]:
        """Fills in `live.swept`, and returns each tool's best call."""
        anything = self._settings.model_copy(update={"allow_writes": True})
        reasons = {name: reason for name, tool in self._tools.items() if (reason := why_not(tool, anything))}
        parts = [part for part in self._parts if part[0] not in reasons]
        try:
            await self._sweep(sorted(parts, key=lambda part: _turn(self._parts[part], part[1])))
        except Spent as spent:
            reasons |= dict.fromkeys(self._tools.keys() - self._leads().keys() - reasons.keys(), str(spent))
            self._swept.cut_short = str(spent)
        await self._session.close()
        self._swept.tools = self._by_tool()
        self._swept.troubles = list(self._session.troubles)
        live.swept, live.not_called = self._swept, reasons
        live.leniencies += self._leniencies
        bettered = {call.tool for call in self._state_calls if call.purpose == "valid"}
        return [call for call in self._best_calls() if call.tool not in bettered] + self._state_calls

    def _leads(self) -> dict[str, ToolSweep]:
        """Of each tool, the operation that went best."""
        leads: dict[str, ToolSweep] = {}
        for (name, _), each in self._done.items():
            leads[name] = max(leads.get(name, each), each, key=_merit)
        return leads

    def _by_tool(self) -> dict[str, SweptTool]:
        tools = {name: lead.swept for name, lead in sorted(self._leads().items())}
        for (name, _), each in self._done.items():
            if each.swept is not tools[name]:
                tools[name].other_operations.append(each.swept)
                tools[name].behaviour.other_operations.append(each.swept.behaviour)
        return tools

    async def _sweep(self, parts: list[Part]) -> None:
        for part in parts:
            self._done[part] = await self._examined(part)
        await self._send_what_clients_send()
        # Last, since failures may open a circuit breaker or make the server forget its token.
        for each in self._done.values():
            await each.upset(self._upsetter)
        await self._watch_retries()
        await self._follow_state()
        await self._look_again()

    async def _examined(self, part: Part, earlier: ToolSweep | None = None) -> ToolSweep:
        (name, label), before = part, self._behaviour_before(part)
        calls = before.calls if before else []
        search = Search(self._session, self._parts[part], label, self._given(name), calls)
        sweep = ToolSweep(self._session, search, self._version)
        sweep.causes.routes |= earlier.sent_once if earlier else set()
        await sweep.examine()
        return sweep

    def _behaviour_before(self, part: Part) -> ToolBehaviour | None:
        tool = self._before.get(part[0])
        return tool.operations.get(part[1], None if part[1] else tool) if tool else None

    def _given(self, name: str) -> Json:
        return typed(self._settings.call.get(name) or {}, mapping_at(self._tools[name], "inputSchema"))

    async def _send_what_clients_send(self) -> None:
        for each in self._leads().values():
            if each.fullest.attempt.worked:
                self._leniencies += await try_client_habits(self._session, each.search.tool, each.fullest)

    async def _follow_state(self) -> None:
        if tools := local_tools(self._tools, leads := self._leads()):
            given = {each.name: self._given(each.name) for each in tools}
            for tool, shown in (await sweep_state(self._session, tools, given, {*self._tools})).items():
                own = self._done.get((tool.name, tool.operation), leads[tool.name])
                self._state_calls += enter(tool, shown, own.swept, self._version)

    async def _watch_retries(self) -> None:
        if watched := await self._upsetter.watch_retries():
            name, status, attempt = watched
            lead = self._leads()[name]
            lead.swept.left_to_retry = {status: lead.kept(attempt)}

    async def _look_again(self) -> None:
        """On a fresh server, no other tool has filled a cache, used up a limit or spoilt the state."""
        worse = [part for part in self._done if self._got_worse(part)]
        for part in worse[:_FRESH_STARTS]:
            await self._session.close()
            again = await self._examined(part, self._done[part])
            if _merit(again) > _merit(self._done[part]):
                self._done[part] = again
        if unsure := [part for part, each in self._done.items() if each.sent_once]:
            await self._session.close()
        for part in unsure:
            if (again := await self._examined(part, self._done[part])).swept.behaviour.requests:
                self._done[part] = again

    def _got_worse(self, part: Part) -> bool:
        before, now = self._behaviour_before(part), self._done[part].swept.behaviour
        if before is None or now.ending == "hang":
            return False
        return before.ending == "success" != now.ending or bool(before.requests and not now.requests)

    def _best_calls(self) -> list[Call]:
        calls, room = [], _KEPT_BYTES
        for name, each in self._leads().items():
            exchange = each.best.attempt.exchange
            if (room := room - exchange.size) < 0:
                exchange = exchange.model_copy(update={"body": None})
            made_up = bool(each.swept.behaviour.requests)
            calls.append(Call(tool=name, purpose="valid", exchange=exchange, swept=True, made_up=made_up))
        return calls


def _merit(sweep: ToolSweep) -> tuple[bool, bool]:
    return sweep.swept.behaviour.ending == "success", bool(sweep.swept.behaviour.requests)


def _turn(tool: Json, operation: str) -> tuple[int, str]:
    """Whatever the server's order: those that read come first, and those that delete last."""
    deletes = (DESTROYS | {"remove", "clear", "reset"}).intersection(
        name_words(f"{tool['name']} {operation}")
    )
    return 0 if operation_reads(operation, tool) else 2 if deletes else 1, tool["name"]
