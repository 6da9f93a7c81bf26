"""The name under which each client shows a tool, and what it minds about names."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Profile, Trait
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.rule import Hit, Hits
from mcpbr_action.record.clients import Client

# Users choose what to call a server, and shorten a long name.
_LONGEST_ANNOUNCED = 12
_LONGEST_EVERYWHERE = 128


def likely_name(configured: str, announced: str) -> str:
    """What users call the server in their clients."""
    return max(configured, announced[:_LONGEST_ANNOUNCED], key=len)


def sent_name(profile: Profile, server: str, tool: str) -> str:
    name, shorten = profile.naming.full(server, tool), profile.naming.shorten
    return shorten(name) if shorten and len(name) > (profile.limit(Trait.LONG_NAME) or 0) else name


def long_names(server: str, names: Sequence[str]) -> Hits:
    prefixes = {client: each.naming.full(server, "") for client, each in PROFILES.items()}
    longest = max(prefixes.values(), key=len)
    limits = objections(Trait.LONG_NAME, size=sys.maxsize)
    for name in names:
        over = [(client, rule) for client, rule in limits if len(prefixes[client] + name) > (rule.limit or 0)]
        if over:
            length = len(longest + name)
            yield Hit(
                f"Its name has {length:,} characters with a prefix such as `{longest}`.",
                name,
                "Limits: " + ", ".join(f"{client} {rule.limit}" for client, rule in over),
                severity="error" if length > _LONGEST_EVERYWHERE else "warning",
                objections=tuple(over),
            )


def odd_names(names: Sequence[str]) -> Hits:
    for name in names:
        if not (odd := dict.fromkeys(re.findall(r"[^A-Za-z0-9_-]", name))):
            continue
        minded = tuple(
            (client, rule)
            for client, rule in objections(Trait.ODD_NAME)
            if re.search(PROFILES[client].naming.odd, "".join(odd))
        )
        if illegal := ", ".join(ascii(each) for each in odd if each != "."):
            message = f"Its name contains {illegal}, which the protocol does not allow."
            yield Hit(message, name, ascii(name), objections=minded, general=True)
        else:
            yield Hit("Its name contains a dot.", name, name, severity="note", objections=minded)


def duplicate_names(server: str, names: Sequence[str]) -> Hits:
    counts, minded = Counter(names), objections(Trait.COLLIDING_NAMES)
    clashes: defaultdict[str, dict[str, list[Client]]] = defaultdict(dict)
    for client, _ in minded:
        sent = [sent_name(PROFILES[client], server, name) for name in counts]
        for first, name in _repeats(list(counts), sent):
            clashes[name].setdefault(first, []).append(client)
    for first, name in _repeats(list(counts), [re.sub(r"[\W_]", "", name).lower() for name in counts]):
        clashes[name].setdefault(first, [])
    for name, count in counts.items():
        if count > 1:
            everyone = tuple(dict(minded + objections(Trait.REPEATED_NAME)).items())
            yield Hit(f"{count:,} tools have this name.", name, name, objections=everyone, general=True)
        for first, clients in clashes[name].items():
            message = (
                f"Its name is the same as `{first}` once a client has rewritten both."
                if clients
                else f"Its name differs from `{first}` only in case or punctuation."
            )
            theirs = tuple(each for each in minded if each[0] in clients)
            yield Hit(message, name, f"{first}, {name}", first, "warning", objections=theirs, general=True)


def _repeats(names: Sequence[str], forms: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The first name of a form, with each later one."""
    firsts: dict[str, str] = {}
    for name, form in zip(names, forms, strict=True):
        # A hash stands for something that is different for each name.
        if firsts.setdefault(form, name) != name and not form.endswith("<hash>"):
            yield firsts[form], name
