"""The matrix of clients: what the findings cost in each."""

from collections import defaultdict
from collections.abc import Sequence

from mcpbr_action.record.clients import EFFECTS, Client, Effect
from mcpbr_action.record.run import Finding, Run
from mcpbr_action.report.phrase import prose
from mcpbr_action.report.tables import Cell, Table
from mcpbr_action.util.text import first_few, plural

_HEADER = ["Clients", "Requests", "Server", "Tools lost", "Altered", "Unconfirmed", "Rules"]
_MOST_NAMED = 4
_CAPTION = "By each client's known rules. The clients themselves were not run."


def matrix(run: Run) -> Table:
    """Clients that fare alike share a row, and the worst come first."""
    if not (run.checks and run.checks.clients and run.server and run.server.tools):
        return Table("Clients")
    alike: defaultdict[tuple[str, ...], list[Client]] = defaultdict(list)
    minded = [found for found in run.findings if found.effects]
    for client in run.checks.clients:
        alike[_cells(client, minded, run.checks.compared)].append(client)
    ranked = sorted(alike.items(), key=lambda each: [cell in ("ok", "") for cell in each[0]])
    rows: list[list[Cell]] = [
        [", ".join(clients), *cells[:-1], prose(cells[-1])] for cells, clients in ranked
    ]
    if len(ranked[-1][1]) > _MOST_NAMED:
        rows[-1][0] = f"The other {len(ranked[-1][1])}" if rows[1:] else f"All {len(ranked[-1][1])}"
    return Table("Clients", _CAPTION, _HEADER, rows).without_empty_columns()


def _cells(client: Client, findings: Sequence[Finding], compared: bool) -> tuple[str, ...]:
    having = {effect: [each for each in findings if each.effects.get(client) == effect] for effect in EFFECTS}
    rules = dict.fromkeys(f"`{found.rule}`" for group in having.values() for found in group)
    return *(_cell(effect, group, compared) for effect, group in having.items()), first_few([*rules], 3)


def _cell(effect: Effect, findings: Sequence[Finding], compared: bool) -> str:
    if not findings:
        return "ok" if effect in ("request", "server") else ""
    tools = {found.tool for found in findings} - {None}
    text = {"request": "fail", "server": "lost"}.get(effect) or (
        plural(len(tools), "tool") if tools else "some"
    )
    return f"{text} (new)" if compared and any(found.new for found in findings) else text
