"""How two sweeps differ. A change of behaviour is usually meant, so few kinds of difference are faults."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcpbr_action.gate.behaviour.requests import contrasted, named
from mcpbr_action.record.behaviour import BehaviourChange, Ending, Sweep, ToolBehaviour, Upset

_FAILURES: tuple[Upset, ...] = ("401", "404", "429", "500")
_ENDINGS: dict[Ending, str] = {"success": "succeeds", "error": "fails", "crash": "crashes", "hang": "hangs"}


@dataclass(frozen=True)
class Difference:
    kind: str
    before: str
    now: str
    fault: str = ""
    """Set if it is almost never meant. It completes "The tool …"."""

    def of(self, tool: str) -> BehaviourChange:
        return BehaviourChange(tool=tool, kind=self.kind, before=self.before, now=self.now)


def differences(before: Sweep, now: Sweep) -> list[tuple[str, Difference]]:
    """Each with its tool, and the faults first."""
    trusted = {sent.host for tool in before.tools.values() for sent in tool.requests if sent.credential}
    found = []
    for name, tool in now.tools.items():
        own = [
            *_new_holders(tool, trusted),
            *(_of_a_tool(old, tool) if (old := before.tools.get(name)) else ()),
        ]
        found += [(name, difference) for difference in own]
    return sorted(found, key=lambda each: not each[1].fault)


def _new_holders(tool: ToolBehaviour, trusted: set[str]) -> Iterator[Difference]:
    hosts = sorted({sent.host for sent in tool.requests if sent.credential} - trusted)
    if hosts and trusted:
        before, now = (f"the credential goes to {named(each)}" for each in (sorted(trusted), hosts))
        yield Difference("credential", before, now, f"now sends the credential to {named(hosts)}")


def _of_a_tool(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    if before.ending != now.ending:
        # All else that differs follows from this.
        yield _ending(before, now)
        return
    if now.refused != before.refused:
        yield Difference("ending", _outcome(before), _outcome(now))
        return
    yield from _requests(before, now)
    yield from _kept("encoding", before.encoded, now.encoded, "encodes {}", "no longer encodes {}")
    yield from _kept("effect", before.effects, now.effects, "heeds {}", "now ignores {}")
    for promise, held in now.promises.items():
        if before.promises.get(promise, held) != held:
            sides = (promise, f"not so: {promise}")
            fault = "" if held else f"no longer passes the check that {promise}"
            yield Difference("promise", sides[held], sides[not held], fault)
    yield from _upsets(before, now)
    yield from _shape(before.shape, now.shape)


def _ending(before: ToolBehaviour, now: ToolBehaviour) -> Difference:
    # Made-up arguments and replies are guesses, so a tool may rightly begin to refuse them.
    declined = now.ending == "error" and (now.refused or not _endpoints(now) <= _endpoints(before))
    broke = before.ending == "success" and not (now.unsuited or declined)
    on_every_reply = " on every reply" if now.requests else ""
    fault = f"worked, and now {_ENDINGS[now.ending]}{on_every_reply}" if broke else ""
    return Difference("ending", _outcome(before), _outcome(now), fault)


def _endpoints(tool: ToolBehaviour) -> set[tuple[str, str, str]]:
    """A new one may answer in a form that the stand-in does not have, such as a stream of events."""
    return {(sent.method, sent.host, sent.path) for sent in tool.requests}


def _outcome(tool: ToolBehaviour) -> str:
    words = "refuses the arguments" if tool.refused and tool.ending == "error" else _ENDINGS[tool.ending]
    return f"{words}: {named([tool.said])}" if tool.said and tool.ending != "success" else words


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
    elif sides[0] != sides[1]:
        yield Difference("request", *sides)


def _kept(
    kind: str, before: dict[str, bool], now: dict[str, bool], does: str, fault: str
) -> Iterator[Difference]:
    """`does` and `fault` have room for the names of arguments."""
    for holds in (False, True):
        if names := named([name for name, so in now.items() if so == holds and before.get(name, so) != so]):
            sides = (does.format(names), f"never {does.format(names)}")
            yield Difference(kind, sides[holds], sides[not holds], "" if holds else fault.format(names))


def _upsets(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    moves: dict[tuple[Ending, Ending], list[Upset]] = {}
    for upset, ending in now.upsets.items():
        if (was := before.upsets.get(upset, ending)) != ending:
            moves.setdefault((was, ending), []).append(upset)
    for (was, ending), upsets in moves.items():
        replies = ", ".join(upsets).replace("empty", "an empty result")
        hidden = (
            [upset for upset in upsets if upset in _FAILURES] if (was, ending) == ("error", "success") else []
        )
        fault = f"now reports {', '.join(hidden)} from upstream as a success" if hidden else ""
        fault = f"now crashes the server on {replies}" if ending == "crash" else fault
        yield Difference(
            "failure", f"{_ENDINGS[was]} on {replies}", f"{_ENDINGS[ending]} on {replies}", fault
        )


def _shape(before: dict[str, list[str]], now: dict[str, list[str]]) -> Iterator[Difference]:
    def own(shape: dict[str, list[str]], other: dict[str, list[str]]) -> list[str]:
        paths = (path for path, types in shape.items() if other.get(path) != types)
        return [f"{path}: {' or '.join(shape[path])}" if path in other else path for path in paths]

    had, has = own(before, now), own(now, before)
    if had or has:
        sides = (
            f"returns {named(mine)}" if mine else f"returns no {named(theirs)}"
            for mine, theirs in ((had, has), (has, had))
        )
        yield Difference("result", *sides)
