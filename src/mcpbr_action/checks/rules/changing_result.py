import re

from mcpbr_action.checks.exchanges import all_text, definition, live, quote, successes
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.tool_effects import declared
from mcpbr_action.checks.words import split, timeless
from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.json_data import text_at

_CLAIM = lazy_pattern(
    r"(?<!non-)(?<!not )(?<!n't )\b(deterministic|reproducible|pure function"
    r"|(result|output|answer|value)s? never (change|var)"
    r"|always (returns?|gives?|yields?|produces?|gets?) (the same|(an )?identical)"
    r"|(is|are) always (the same|identical)"
    r"|(same|identical) \w+(,| in,|( will)?( always)? (give|return|yield|produce|get|map)s?( to)?)"
    r" (the |an )?(same|identical)|(repeated|repeat) calls \w+ (the same|identical)"
    r"|depends? (only|solely) on (the|its) (input|argument)"
    r"|(result|output|answer)s? (is|are) (stable|constant))",
    re.IGNORECASE,
)
_VARIES = lazy_pattern(
    r"\b(time|clock|now|current|latest|live|uptime|status|stats|statistics|metrics|usage|health|logs?"
    r"|today|date|hour|timestamp|epoch|utc|so far|next|new|fresh|unique|uuid|counter|thinking"
    r"|random\w*|rolls?|dice|flips?|shuffles?|samples?|picks?|generates?)\b",
    re.IGNORECASE,
)
_DURATION = lazy_pattern(
    r"(?<![\d.])[\d.]{1,20} ?(ms|µs|s|seconds)\b"
    r"|(elapsed|duration|took|_ms|(request|trace)_?id)\w{0,12}\W{1,4}[\w.-]+",
    re.IGNORECASE,
)


@rule(
    "contract",
    "warning",
    live=True,
    why="Clients cache and retry on the strength of that claim.",
    fix="Make the result depend on the arguments alone, or drop the claim.",
)
def check(seen: Observations) -> Hits:
    """Results that differ between identical calls, although the tool is declared idempotent or described
    as deterministic. Dates and times are ignored, and so are tools that say that they vary.
    """
    wrote = any(not declared(definition(seen, tool), "readOnlyHint") for tool in successes(seen))
    for tool, made in successes(seen).items():
        raw = definition(seen, tool)
        words = f"{' '.join(split(tool))} {text_at(raw, 'description')}"
        hinted = declared(raw, "idempotentHint") and not _VARIES.search(words)
        # A first call may rightly differ from the later ones, as "created" does from "exists".
        later = [call.exchange for call in made[1:]]
        samples = [each for load in live(seen).loads if load.tool == tool for each in load.samples]
        claims = hinted or _CLAIM.search(words)
        # The load comes after the calls that write, so by then there may be more to read.
        for alike in [later, samples] if wrote else [later + samples]:
            answers = {timeless(_DURATION.sub("", all_text(each))): each for each in alike if claims}
            if len(answers) > 1:
                message = "Identical calls give different results, although it claims otherwise."
                yield Hit(message, tool, quote(*list(answers.values())[:2]))
                break
