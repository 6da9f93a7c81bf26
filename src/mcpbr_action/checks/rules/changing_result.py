import re
from collections.abc import Iterator

from mcpbr_action.checks.consent import declared
from mcpbr_action.checks.evidence import all_text, definition, quote, successes
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.checks.words import split, timeless
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.schemas import text_at

_CLAIM = re.compile(
    r"(?<!non-)(?<!not )\bdeterministic|pure function|always (returns|gives|yields) the same"
    r"|(same|identical) \w+( will)?( always)? (give|return|yield|produce)s? (the same|(an )?identical)",
    re.IGNORECASE,
)
_VARIES = re.compile(
    r"\b(time|clock|now|current|latest|live|uptime|status|stats|statistics|metrics|usage|health|logs?"
    r"|today|date|hour|timestamp|epoch|utc|so far|next|new|fresh|unique|uuid|counter|thinking"
    r"|random\w*|rolls?|dice|flips?|shuffles?|samples?|picks?|generates?)\b",
    re.IGNORECASE,
)
_DURATION = re.compile(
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
def check(seen: Observations) -> Iterator[Hit]:
    """Results that differ between identical calls, although the tool is declared idempotent or described
    as deterministic. Dates and times are ignored, and so are tools that say that they vary.
    """
    for tool, made in successes(seen).items():
        raw = definition(seen, tool)
        words = f"{' '.join(split(tool))} {text_at(raw, 'description')}"
        hinted = declared(raw, "idempotentHint") and not _VARIES.search(words)
        # A first call may rightly differ from the later ones, as "created" does from "exists".
        answers = {timeless(_DURATION.sub("", all_text(call.exchange))) for call in made[1:]}
        if len(answers) > 1 and (hinted or _CLAIM.search(words)):
            evidence = quote(*(call.exchange for call in made[1:]))
            yield Hit("Identical calls give different results, although it claims otherwise.", tool, evidence)
