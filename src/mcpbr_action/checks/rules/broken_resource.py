import json
import re

from mcpbr_action.checks.content_blocks import is_resource
from mcpbr_action.checks.exchanges import live, quote
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.json_data import text_at
from mcpbr_action.util.text import one_line

_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")


@rule(
    "features",
    "warning",
    live=True,
    why="Users attach resources by hand, and get an error.",
    fix=("List only what `resources/read` serves, and return `contents` with a `uri` and `text` or `blob`."),
)
def check(seen: Observations) -> Hits:
    """A listed resource that has no address or name, cannot be read, or comes back malformed."""
    if not seen.resources:
        raise NotMeasured("the server lists no resources")
    for resource in seen.resources:
        if not (_SCHEME.match(text_at(resource, "uri")) and text_at(resource, "name")):
            yield Hit("A resource lacks a name or an absolute `uri`.", None, one_line(json.dumps(resource)))
            break
    for read in (each for each in live(seen).others if each.method == "resources/read"):
        contents, uri = read.result.get("contents"), one_line(read.params["uri"], 100)
        if read.refused:
            yield Hit(f"The resource `{uri}` is listed but cannot be read.", None, quote(read), uri)
        elif read.result and not (isinstance(contents, list) and all(map(is_resource, contents))):
            yield Hit(f"The contents of `{uri}` are malformed.", None, quote(read), uri)
