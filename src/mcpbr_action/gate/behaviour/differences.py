"""How two sweeps differ. A change of behaviour is usually meant, so few kinds of difference are faults."""

from collections.abc import Iterator

from mcpbr_action.checks.sweep.promises import OF_ONE_API
from mcpbr_action.gate.behaviour.difference import ENDINGS, Difference
from mcpbr_action.gate.behaviour.requests import contrasted, named
from mcpbr_action.gate.behaviour.results import of_answer, of_answers, of_shape, on_other_replies
from mcpbr_action.record.behaviour import Sweep, ToolBehaviour, Variation

_MOST_LESSER = 3


def differences(before: Sweep, now: Sweep, given: set[str]) -> list[tuple[str, Difference]]:
    """Each with its tool, and the faults first. The hosts that were `given` to it may have the credential."""
    trusted = {host for tool in before.tools.values() for host in _holders(tool)}
    found = []
    for name, tool in now.tools.items():
        own = [
            *_new_holders(tool, trusted, given),
            *(_of_a_tool(old, tool) if (old := before.tools.get(name)) else ()),
        ]
        found += [(name, difference) for difference in own]
    return sorted(found, key=lambda each: not each[1].fault)


def _holders(tool: ToolBehaviour) -> set[str]:
    return {sent.host for each in tool.operations.values() for sent in each.requests if sent.credential}


def _new_holders(tool: ToolBehaviour, trusted: set[str], given: set[str]) -> Iterator[Difference]:
    hosts = sorted(_holders(tool) - trusted - given)
    if hosts and trusted:
        before, now = (f"the credential goes to {named(each)}" for each in (sorted(trusted), hosts))
        yield Difference("credential", before, now, f"now sends the credential to {named(hosts)}")


def _of_a_tool(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    old, new = before.operations, now.operations
    for label in (shared := [label for label in new if label in old]):
        for found in _of_an_operation(old[label], new[label]):
            yield found.only(f"with {named([label])}") if label else found
    if not shared and before.calls[:1] == now.calls[:1]:
        yield from _of_an_operation(before, now)


def _of_an_operation(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    if before.ending != now.ending:
        # All else that differs follows from this.
        yield (ending := _ending(before, now))
        if not (ending.fault or before.requests or now.requests):
            # To say that a thing which was just made is not found is no refusal of made-up arguments.
            yield from (each for each in _of_checks(before, now) if each.fault)
        return
    if now.refused != before.refused:
        yield Difference("ending", _outcome(before), _outcome(now))
        return
    found = [*_requests(before, now), *_of_checks(before, now), *of_shape(before.shape, now.shape)]
    varied = [*_variations(before, now)]
    # The same change would show in each variation, and in the answer.
    lesser = [each for each in varied if not each.fault]
    lesser += of_answer(before.answer, now.answer) if before.replies == now.replies else ()
    lesser += of_answers(before.answers, now.answers)
    yield from [*found, *(each for each in varied if each.fault)] or lesser[:_MOST_LESSER]


def _of_checks(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    yield from _kept("encoding", before.encoded, now.encoded, "encodes {}", "no longer encodes {}")
    yield from _kept("effect", before.effects, now.effects, "heeds {}", "now ignores {}")
    asks_the_same = _asked(before) == _asked(now)
    for promise, held in now.promises.items():
        if before.promises.get(promise, held) != held and (asks_the_same or promise not in OF_ONE_API):
            sides = (promise, f"not so: {promise}")
            fault = "" if held else f"no longer passes the check that {promise}"
            yield Difference("promise", sides[held], sides[not held], fault)
    yield from on_other_replies(before, now)


def _asked(tool: ToolBehaviour) -> set[tuple[str, ...]]:
    """What decides the form of the replies: the endpoints, their versions, and a GraphQL query."""
    return {
        (sent.method, sent.host, sent.path, sent.body.get("query", ""), *sent.headers.values())
        for sent in tool.requests
    }


def _variations(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    for label, new in now.variations.items():
        if (old := before.variations.get(label)) and (found := _of_a_variation(old, new)):
            yield found.only(label)


def _of_a_variation(before: Variation, now: Variation) -> Difference | None:
    if (before.ending, before.threw) != (now.ending, now.threw):
        was_sound = before.ending in ("success", "error") and not before.threw
        # A slow answer to a large number is no fault.
        broke = "throws" if now.threw else "crashes" if now.ending == "crash" else ""
        was, has = (_with_words(ENDINGS[each.ending], each.said) for each in (before, now))
        return Difference("variation", was, has, f"now {broke}" if was_sound and broke else "")
    sides = contrasted(before.requests, now.requests)
    return Difference("variation", *sides) if sides[0] != sides[1] else None


def _ending(before: ToolBehaviour, now: ToolBehaviour) -> Difference:
    # Made-up arguments and replies are guesses, so a tool may rightly begin to refuse them. A new endpoint
    # may answer in a form that the stand-in does not have, such as a stream of events.
    declined = now.ending == "error" and (now.refused or not now.endpoints <= before.endpoints)
    broke = before.ending == "success" and not (now.unsuited or declined)
    on_every_reply = " on every reply" if now.requests else ""
    fault = f"worked, and now {ENDINGS[now.ending]}{on_every_reply}" if broke else ""
    return Difference("ending", _outcome(before), _outcome(now), fault)


def _outcome(tool: ToolBehaviour) -> str:
    words = "refuses the arguments" if tool.refused and tool.ending == "error" else ENDINGS[tool.ending]
    return _with_words(words, tool.said if tool.ending != "success" else "")


def _with_words(ending: str, said: str) -> str:
    return f"{ending}: {named([said])}" if said else ending


def _requests(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    lost = [name for name, places in now.arrives.items() if before.arrives.get(name) and not places]
    # One that now filters the reply still has its effect, and a request that was not reached shows nothing.
    methods_before, methods_now = ({sent.method for sent in tool.requests} for tool in (before, now))
    got_as_far = len(now.requests) >= len(before.requests) and methods_before <= methods_now
    lost = [name for name in lost if got_as_far and not now.effects.get(name)]
    sides = contrasted(before.requests, now.requests)
    if before.requests and not now.requests:
        yield Difference("no request", *sides, "no longer sends a request")
    elif lost:
        yield Difference("argument", *sides, f"no longer sends {named(lost)}")
    elif _is_signed(before) and not _is_signed(now) and before.endpoints == now.endpoints:
        yield Difference("credential", *sides, "no longer sends the credential")
    elif sides[0] != sides[1]:
        yield Difference("request", *sides)


def _is_signed(tool: ToolBehaviour) -> bool:
    """A header may hold a token that was granted for the dummy, or made from it."""
    return any(sent.credential or "…" in "".join(sent.headers.values()) for sent in tool.requests)


def _kept(
    kind: str, before: dict[str, bool], now: dict[str, bool], does: str, fault: str
) -> Iterator[Difference]:
    """`does` and `fault` have room for the names of arguments."""
    for holds in (False, True):
        if names := named([name for name, so in now.items() if so == holds and before.get(name, so) != so]):
            sides = (does.format(names), f"never {does.format(names)}")
            yield Difference(kind, sides[holds], sides[not holds], "" if holds else fault.format(names))
