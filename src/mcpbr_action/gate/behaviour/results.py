"""How a tool's results differ: on the reply that suits it, and on the others."""

from collections.abc import Iterator

from mcpbr_action.gate.behaviour.difference import ENDINGS, Difference
from mcpbr_action.gate.behaviour.requests import named
from mcpbr_action.record.behaviour import FAILING, Ending, ToolBehaviour, Upset, in_words

_AROUND = 2


def on_other_replies(before: ToolBehaviour, now: ToolBehaviour) -> Iterator[Difference]:
    moves: dict[tuple[Ending, Ending], list[Upset]] = {}
    for upset, ending in now.upsets.items():
        if (was := before.upsets.get(upset, ending)) != ending:
            moves.setdefault((was, ending), []).append(upset)
    for (was, ending), upsets in moves.items():
        replies, fault = _listed(upsets), ""
        hidden = [upset for upset in upsets if upset in (*FAILING, "refusal")]
        # To call a thing that is not there absent, or already deleted, is a choice.
        if hidden == ["404"] and all(sent.method in ("GET", "DELETE") for sent in now.requests):
            hidden = []
        needless = [upset for upset in upsets if _fails_for_nothing(upset, before, now)]
        if ending == "crash":
            fault = f"now crashes the server on {replies}"
        elif (was, ending) == ("error", "success") and hidden:
            fault = f"now reports {_listed(hidden)} from upstream as a success"
        elif (was, ending) == ("success", "error") and needless:
            fault = f"now fails on {_listed(needless)}"
        yield Difference("failure", f"{ENDINGS[was]} on {replies}", f"{ENDINGS[ending]} on {replies}", fault)


def _listed(upsets: list[Upset]) -> str:
    return ", ".join(map(in_words, upsets))


def _fails_for_nothing(upset: Upset, before: ToolBehaviour, now: ToolBehaviour) -> bool:
    """A tool that begins to read more of a reply may rely on what the real API always gives."""
    if before.endpoints != now.endpoints:
        return False
    if upset == "201" or (upset == "204" and any(sent.method == "DELETE" for sent in now.requests)):
        return True
    if upset not in now.throws:
        return False
    if upset == "204":
        return before.uses_reply
    if upset == "sparse":
        return now.shape.keys() == before.shape.keys() and (len(now.shape) > 1 or now.answer == before.answer)
    return True


def of_shape(before: dict[str, list[str]], now: dict[str, list[str]]) -> Iterator[Difference]:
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


def of_answer(before: str, now: str) -> Iterator[Difference]:
    """The order of words does not count, since they may come from a set."""
    old, new = before.split(), now.split()
    if not (old and new) or _bare(old) == _bare(new):
        return
    start = max(_alike(old, new) - _AROUND, 0)
    end = max(_alike(old[start:][::-1], new[start:][::-1]) - _AROUND, 0)
    parts = (
        ["…"] * bool(start) + words[start : len(words) - end] + ["…"] * bool(end) for words in (old, new)
    )
    yield Difference("result", *(f"answers {named([' '.join(words)])}" for words in parts))


def of_answers(before: dict[str, str], now: dict[str, str]) -> Iterator[Difference]:
    for call in [each for each in now if each in before]:
        old, new = (each[call].split() or ["nothing"] for each in (before, now))
        if len(old) == len(new):
            # What was noise in one sweep may have agreed by chance in the other.
            pairs = [("…", "…") if "…" in pair else pair for pair in zip(old, new, strict=True)]
            old, new = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        yield from (found.only(f"with {call}") for found in of_answer(" ".join(old), " ".join(new)))


def _alike(one: list[str], other: list[str]) -> int:
    """How many words they begin with."""
    pairs = list(zip(one, other, strict=False))
    return next((at for at, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))


def _bare(words: list[str]) -> list[str]:
    return sorted(word.strip(",[]{}") for word in words)
