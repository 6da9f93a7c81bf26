"""Did the change lose a request, the server or a tool in some client, or was that so already?"""

from collections.abc import Sequence
from dataclasses import dataclass

from mcpbr_action.checks.clients.hits import SEARCHES, UNSTORED_RULES
from mcpbr_action.checks.definitions import LARGEST_READ_TOKENS, Definition
from mcpbr_action.record.clients import CLIENTS, LOSSES, Client
from mcpbr_action.record.run import Finding, Run
from mcpbr_action.record.server_info import Tool

Loss = tuple[str, str | None, Client]
"""A rule, a tool and a client."""


@dataclass(frozen=True)
class EarlierLosses:
    """Today's profiles, applied to the earlier tools. So a new rule, limit or client blames no change."""

    losses: set[Loss]
    by_snapshot: bool
    """There was no earlier run, and the snapshot stood in."""

    def include(self, found: Finding) -> bool:
        if not found.lost_in or (self.by_snapshot and not self.snapshot_tells(found)):
            return False
        return all((found.rule, found.tool, client) in self.losses for client in found.lost_in)

    def spread_by(self, found: Finding) -> bool:
        """The tool was lost by this rule before, but now also in another client."""
        were = {client for client in CLIENTS if (found.rule, found.tool, client) in self.losses}
        return bool(were) and not were.issuperset(found.lost_in)

    def snapshot_tells(self, found: Finding) -> bool:
        """A snapshot excuses no error, and the record keeps none of its output schemas or nulls."""
        return (
            self.by_snapshot
            and bool(found.lost_in)
            and found.severity != "error"
            and found.rule not in UNSTORED_RULES
        )


def earlier_losses(run: Run, checked: Sequence[Run]) -> EarlierLosses:
    assert run.checks
    name, snapshot = run.checks.server_name, None if checked else run.checks.snapshot
    lists = [
        (each.checks.server_name or name, each.server.tools)
        for each in checked
        if each.checks and each.server
    ]
    if snapshot is not None:
        lists.append((name, snapshot))
    rules = {found.rule for found in run.findings if found.lost_in} & SEARCHES.keys()
    losses = {loss for server, tools in lists if rules for loss in _losses(rules, server, tools)}
    return EarlierLosses(losses | _never_asked_about(run, checked), snapshot is not None)


def _never_asked_about(run: Run, checked: Sequence[Run]) -> set[Loss]:
    """Only its findings tell what an earlier run had of these, and they left out the unwanted clients."""
    asked = {client for each in checked if each.checks for client in each.checks.clients}
    listed = {tool.name for each in checked if each.server for tool in each.server.tools}
    return {
        (found.rule, found.tool, client)
        for found in run.findings
        if found.rule in UNSTORED_RULES and found.tool in listed
        for client in found.lost_in
        if client not in asked
    }


def _losses(rules: set[str], server: str, tools: Sequence[Tool]) -> set[Loss]:
    readable = [
        Definition(tool.name, {"name": tool.name, "inputSchema": tool.input_schema})
        for tool in tools
        if tool.tokens <= LARGEST_READ_TOKENS
    ]
    return {
        (rule, hit.tool, client)
        for rule in rules
        for hit in SEARCHES[rule](server, readable)
        for client, theirs in hit.objections
        if theirs.outcome in LOSSES
    }
