"""A fix in words: for a terminal, and as Markdown in which what a model or a server wrote stays text."""

import textwrap
from collections.abc import Iterator

from mcpbr_action.fix.decision import total
from mcpbr_action.fix.flow import Fix
from mcpbr_action.fix.result import Candidate, FixResult, Gain
from mcpbr_action.fix.source.patch import unified_diff
from mcpbr_action.fix.wording import Place
from mcpbr_action.report.escaping import code_block, escape
from mcpbr_action.report.phrase import prose
from mcpbr_action.report.wording import money
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip, first_few, in_words, one_line, plural

_LONGEST_BLOCK = 12_000


def headline(result: FixResult) -> str:
    if result.best and result.best.ruling.for_being_shorter:
        return f"Proven as good, not better: a shorter wording for {Place(result.tool)}."
    if result.best:
        return f"{result.verdict.capitalize()}: a new wording for {Place(result.tool)}."
    if result.stopped:
        return "Nothing was proposed."
    if result.tool:
        return f"Not proven: {result.proposer} gave no usable wording for {Place(result.tool)}."
    return "Nothing to fix: no failing scenario and no finding points at a description."


def console_text(fix: Fix) -> str:
    result = fix.result
    parts = ["\n".join([headline(result), *(f"  {line}" for line in _evidence(result))])]
    if result.best:
        parts.append(f"Model-written, by {result.proposer}:\n{_wording(result.best)}")
    if fix.changes:
        parts.append(unified_diff(fix.changes).rstrip("\n"))
    if fix.no_patch:
        parts.append(f"{_no_patch(fix)}\n{fix.no_patch.log}".strip())
    return "\n\n".join(parts)


def markdown(fix: Fix, redact: Redactor) -> str:
    result = fix.result.redacted(redact)
    parts = [f"### {_line(headline(result))}", "\n".join(f"- {_line(line)}" for line in _evidence(result))]
    if result.best and result.verdict != "worse":
        parts.append(
            _line(f"The new text is model-written, by {result.proposer}. See that it is true of the tool.")
        )
        text, language = (
            (redact(unified_diff(fix.changes)), "diff") if fix.changes else (_wording(result.best), "text")
        )
        parts.append(code_block(clip(text.rstrip("\n"), _LONGEST_BLOCK), language))
    if fix.checked:
        parts.append("With this patch, the server was built and started, and it lists the new text.")
    if fix.no_patch:
        parts.append(_line(redact(_no_patch(fix))))
    return "\n\n".join(parts) + "\n"


def _no_patch(fix: Fix) -> str:
    return f"{'The patch was not confirmed' if fix.changes else 'There is no patch'}. {fix.no_patch}"


def _line(sentence: str) -> str:
    return escape(prose(sentence, 1000))


def _wording(candidate: Candidate) -> str:
    return "\n".join(f"  {edit.place}\n{textwrap.indent(edit.after, '    ')}" for edit in candidate.edits)


def _evidence(result: FixResult) -> Iterator[str]:
    if result.stopped:
        yield f"Stopped early. {result.stopped}"
    if best := result.best:
        yield from _of_the_best(best, plural(len(result.candidates), "candidate"))
        if result.aimed_at:
            yield f"It is aimed at {in_words(result.aimed_at)}."
        if result.shown:
            shown = first_few([f"`{one_line(name)}`" for name in result.shown], 4)
            yield f"Its writer saw {shown}, and no other scenario."
        for number, other in enumerate(result.candidates, 1):
            if other is not best:
                yield f"Candidate {number}: {_in_brief(other)}"
    cost = "Its price is unknown" if result.spent is None else f"It cost {money(result.spent)}"
    yield f"{cost}, for {plural(result.trials, 'trial')} on {result.model}."
    yield from result.notes


def _of_the_best(best: Candidate, among: str) -> Iterator[str]:
    ruling, (before, now) = best.ruling, best.tokens
    yield ruling.why
    if gain := ruling.gain:
        scored = [pair for pair in best.pairs if pair.scored]
        old, new = total([pair.before for pair in scored]), total([pair.now for pair in scored])
        yield (
            f"On {plural(gain.scenarios, 'held-out scenario')}, {new} trials passed, "
            f"against {old} as it is: {_interval(gain)}."
        )
        if fallen := [f"`{one_line(pair.scenario)}`" for pair in scored if pair.fell]:
            yield f"It passed less often on {first_few(fallen, 4)}."
        yield f"The paired test gives p = {gain.p_value:.2g}; with {among} the bar is {gain.bar:.2g}."
    if ruling.scenarios_needed:
        yield f"About {plural(ruling.scenarios_needed, 'held-out scenario')} of this tool would tell."
    if best.neighbours is None:
        yield "It was not tried on the other scenarios."
    elif best.neighbours:
        clear = ", and no harm was found" if ruling.verdict == "proven" else ""
        yield f"It was tried on {plural(best.neighbours, 'other scenario')} too{clear}."
    else:
        yield "No other scenario passes, so harm to other tools cannot be seen."
    yield f"The text goes from {before:,} to {plural(now, 'token')}."
    for verb, rules in (("clears", best.findings_gone), ("raises", best.findings_new)):
        if rules:
            yield f"In the checks, it {verb} {in_words([f'`{rule}`' for rule in rules])}."


def _in_brief(candidate: Candidate) -> str:
    ruling = candidate.ruling
    if not candidate.pairs:
        return "not tried."
    return f"{ruling.verdict}{f', at {_interval(ruling.gain)}' if ruling.gain else ''}. {ruling.why}"


def _interval(gain: Gain) -> str:
    level = f"{round(100 * gain.confidence, 1):g}%"
    return f"{gain.points:+.0f} points ({level} interval {gain.low:+.0f} to {gain.high:+.0f})"
