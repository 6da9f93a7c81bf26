import re
from collections.abc import Iterator

from mcpbr_action.checks.exchanges import definition, quote_swept, senders
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.record.behaviour import Sent
from mcpbr_action.util.json_data import compact_json, mapping_at
from mcpbr_action.util.json_schema import required_of

_NOTHING = re.compile(
    r"(?<![\w{.-])(?:undefined|None|NaN)(?![\w}-])|\[object(?: |%20)Object\]|%3Cnil%3E|<nil>"
    r"|^\['\{[^']*'(?:, '[^']*')*\]$|^\{'\w+': '\{.*\}$"
)
_ARGUMENT = re.compile(r"\{([^{}]+)\}")


@rule(
    "contract",
    "error",
    live=True,
    why="The API is asked about a thing called `undefined`, and fails or answers about the wrong thing.",
    fix="Leave the part out when its argument is missing, or make the argument required.",
)
def check(seen: Observations) -> Hits:
    """`undefined`, `None`, `NaN`, `[object Object]` or a list as Python prints it, in a request. It is an
    error where it stands in an address for an optional argument that was left out, or else a warning."""
    for name, tool in senders(seen):
        schema = compact_json(mapping_at(definition(seen, name), "inputSchema"))
        least, fullest = tool.least.requests, tool.behaviour.requests
        # Where it wants one of several optional arguments, the sweep may have picked one that does not apply.
        given = mapping_at(tool.least.exchange.params, "arguments")
        is_certain = given.keys() <= {*required_of(mapping_at(definition(seen, name), "inputSchema"))}
        for sent in (*least, *fullest):
            for place, text in _places(sent):
                found = _NOTHING.search(text) or (place.startswith("path") and re.fullmatch("null", text))
                # Some APIs have a choice called `None`.
                if not found or f'"{found[0]}"' in schema.replace('"null"', ""):
                    continue
                where = place.partition(" ")[0]
                evidence = (
                    quote_swept(tool.least)
                    if sent in least
                    else f"⇒ {sent.method} {sent.path}\n{place}: {text}"
                )
                if missing := _filled_by(sent, place, fullest):
                    message = f"Without `{missing}`, it sends `{found[0]}` in the {where} of a request."
                    yield Hit(
                        message,
                        name,
                        evidence,
                        severity=None if is_certain and where != "body" else "warning",
                    )
                # A later request may hold what was missing from a made-up reply.
                elif len(least) == len(fullest) == 1 and (
                    where != "body" or found[0] == text != "None" or "object" in found[0]
                ):
                    message = f"It sends `{found[0]}` in the {where} of a request."
                    yield Hit(message, name, evidence, severity="warning")


def _places(sent: Sent) -> Iterator[tuple[str, str]]:
    yield from ((f"path {index}", part) for index, part in enumerate(sent.path.split("/")))
    yield from ((f"query {name}", value) for name, value in sent.query.items())
    yield from ((f"body {name}", value) for name, value in sent.body.items())


def _filled_by(sent: Sent, place: str, fullest: list[Sent]) -> str | None:
    """The argument that stands in this place when all are given."""
    had, parts = dict(_places(sent))[place], sent.path.split("/")
    for other in fullest:
        twins = other.path.split("/")
        if other.method == sent.method and len(twins) == len(parts):
            same = all(
                a == b or (_NOTHING.search(a) or a == "null") for a, b in zip(parts, twins, strict=True)
            )
            new = [
                each
                for each in _ARGUMENT.findall(dict(_places(other)).get(place, ""))
                if f"{{{each}}}" not in had
            ]
            if same and new:
                return str(new[0])
    return None
