from collections import Counter
from typing import Any

from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import compact_json, estimate_tokens

MOST_TOKENS = 1000


@rule(
    "cost",
    "warning",
    why="A definition is paid for in every request, and a typical one takes 100 to 300 tokens.",
    fix="Trim the part that is named. Move reference material into a resource, or into the tool's errors.",
)
def check(seen: Observations) -> Hits:
    """A definition of more than 1,000 tokens, with its largest part. `$defs` that other tools repeat
    are left to `repeated-definitions`."""
    heavy = [tool for tool in definitions(seen) if tool.tokens > MOST_TOKENS]
    blocks = Counter(compact_json(_defined(tool)) for tool in definitions(seen)) if heavy else Counter()
    for tool in heavy:
        parts = {f"the parameter `{name}`": estimate_tokens(node) for name, node in tool.parameters.items()}
        parts["the description"] = estimate_tokens(tool.description)
        defined = _defined(tool)
        if defined and blocks[compact_json(defined)] > 1:
            if tool.tokens - estimate_tokens(defined) <= MOST_TOKENS:
                continue
        elif defined:
            parts["`$defs`"] = estimate_tokens(defined)
        cause = max(parts, key=parts.__getitem__)
        message = (
            f"Its definition takes about {tool.tokens:,} tokens; the largest part is {cause} "
            f"({parts[cause]:,})."
        )
        yield Hit(message, tool.name, ", ".join(f"{part}: {count:,}" for part, count in parts.items()))


def _defined(tool: Definition) -> list[Any]:
    return [tool.schema[key] for key in schemas.DEFINITIONS if key in tool.schema]
