"""Which clients mind a trait, and how a finding says so."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache

from mcpbr_action.checks.clients.profile import ClientRule, Trait
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.rule import Hit, Objections
from mcpbr_action.record.clients import EFFECTS, LOSSES, Client, Effect
from mcpbr_action.util.text import in_words

_SENTENCES: dict[Effect, str] = {
    "request": "Every request fails in {}.",
    "server": "The whole server is lost in {}.",
    "tool": "The tool is lost in {}.",
    "altered": "The model sees it altered in {}.",
    "unconfirmed": "It is said to be refused in {}, which is not confirmed.",
}


@cache
def _rules_on(trait: Trait) -> list[tuple[Client, ClientRule]]:
    return [(client, rule) for client, each in PROFILES.items() for rule in each.rules if rule.trait is trait]


def objections(*traits: Trait, size: int = 0) -> Objections:
    """A rule with a limit applies if `size` is over it."""
    return tuple(
        (client, rule)
        for trait in traits
        for client, rule in _rules_on(trait)
        if rule.limit is None or size > rule.limit
    )


def worst_rules(found: Iterable[tuple[Client, ClientRule]]) -> dict[Client, ClientRule]:
    """The first of each client's worst, in the order of the profiles."""
    worst: dict[Client, ClientRule] = {}
    for client, rule in sorted(found, key=lambda each: EFFECTS.index(each[1].outcome)):
        worst.setdefault(client, rule)
    return {client: worst[client] for client in PROFILES if client in worst}


def for_clients(hit: Hit, wanted: Collection[Client]) -> Hit | None:
    """`hit` as it concerns the `wanted` clients. None if it is only about others."""
    if not hit.objections:
        return hit
    rules = worst_rules(each for each in hit.objections if each[0] in wanted)
    if not (rules or hit.general):
        return None
    harmless = not hit.general and all(rule.outcome not in LOSSES for rule in rules.values())
    return replace(
        hit,
        message=" ".join([hit.message, *_sentences(rules)]),
        objections=tuple(rules.items()),
        severity="warning" if harmless and hit.severity != "note" else hit.severity,
    )


def _sentences(rules: dict[Client, ClientRule]) -> list[str]:
    """Clients that do the same are named together."""
    groups: defaultdict[tuple[Effect, str], list[str]] = defaultdict(list)
    for client, rule in rules.items():
        groups[rule.outcome, rule.how].append(PROFILES[client].title)
    named: defaultdict[Effect, list[str]] = defaultdict(list)
    for (effect, how), titles in groups.items():
        named[effect] += [f"{in_words(titles)} ({'each' if titles[1:] else 'it'} {how})"] if how else titles
    return [_SENTENCES[effect].format(in_words(named[effect])) for effect in EFFECTS if effect in named]
