"""What a rule is. Each module in `rules/` holds one, named `check`; its id is the module's name."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from mcpbr_action.checks.clients.profile import ClientRule
from mcpbr_action.checks.observations import Observations
from mcpbr_action.record.base import Location
from mcpbr_action.record.check_report import Family
from mcpbr_action.record.clients import Client
from mcpbr_action.record.run import Severity

__all__ = ["Hit", "Hits", "NotMeasured", "Objections", "Observations", "Rule", "all_rules", "rule"]

_PACKAGE = "mcpbr_action.checks.rules"

Objections = tuple[tuple[Client, ClientRule], ...]


class NotMeasured(Exception):
    """Raised by a rule that lacks what it needs. The message says why, as a clause: "no tool was called"."""


@dataclass(frozen=True)
class Hit:
    """One thing that a rule found."""

    message: str
    """One sentence. It need not name the tool."""
    tool: str | None = None
    evidence: str = ""
    """The exact request and reply, or the text that matched."""
    subject: str = ""
    """Tells apart a rule's hits on one tool, such as a parameter. It must be the same in every run."""
    severity: Severity | None = None
    """In place of the rule's."""
    fix: str | None = None
    """In place of the rule's."""
    location: Location | None = None
    """In place of the line that defines the tool."""
    objections: Objections = ()
    """The clients that mind it. If there are some and none is wanted, it is not reported."""
    general: bool = False
    """It is a fault whichever clients are wanted."""


Hits = Iterator[Hit]
Inspect = Callable[[Observations], Iterable[Hit]]


@dataclass(frozen=True)
class Rule:
    id: str
    family: Family
    severity: Severity
    """The worst that it reports."""
    finds: str
    why: str
    fix: str
    owasp: str | None
    live: bool
    inspect: Inspect

    def severity_of(self, hit: Hit) -> Severity:
        return hit.severity or self.severity


def rule(
    family: Family, severity: Severity, *, why: str, fix: str, owasp: str | None = None, live: bool = False
) -> Callable[[Inspect], Rule]:
    """Make a rule of a pure function, whose docstring says what it finds.

    A `live` rule needs a running server, so it is not run on a dump, and of its hits on one tool and
    subject the worst is kept. A family counts as measured when one of its rules ran without
    raising NotMeasured.
    """

    def make(inspect: Inspect) -> Rule:
        name = inspect.__module__.rpartition(".")[2].replace("_", "-")
        finds = " ".join((inspect.__doc__ or "").split())
        return Rule(name, family, severity, finds, why, fix, owasp, live, inspect)

    return make


@functools.cache
def all_rules() -> dict[str, Rule]:
    """By id, in alphabetical order."""
    modules = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    names = sorted(module.name for module in modules)
    rules: list[Rule] = [importlib.import_module(f"{_PACKAGE}.{name}").check for name in names]
    return {each.id: each for each in rules}
