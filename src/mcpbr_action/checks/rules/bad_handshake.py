import re

from mcpbr_action.checks.exchanges import live, quote
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import text_at

_VERSION = re.compile(r"2024-1(0-07|1-05)|2025-(03-26|06-18|11-25)|2026-07-28")


@rule(
    "contract",
    "error",
    live=True,
    why="Clients decide from the handshake what they may ask, and new ones open with `server/discover`.",
    fix=(
        "Answer with a published `protocolVersion`, `serverInfo` and every capability that you have, "
        "and answer an unknown method with error -32601."
    ),
)
def check(seen: Observations) -> Hits:
    """A handshake that lacks what clients need, that kills the server, or that offers the new protocol
    and then lists no tools on it. Speaking only the old or only the new protocol is no fault.
    """
    hello, discover = live(seen).handshakes[live(seen).era], live(seen).handshakes["discover"]
    if live(seen).era == "initialize":
        if not _VERSION.fullmatch(seen.protocol_version):
            yield Hit("The handshake names no published protocol version.", None, quote(hello), "version")
        if not (text_at(seen.server_info, "name") and isinstance(seen.server_info.get("version"), str)):
            yield Hit("`serverInfo` lacks a name or a version.", None, quote(hello), "serverInfo")
    if seen.tools and seen.capabilities.get("tools") is None:
        message = "The server has tools but does not declare the `tools` capability."
        yield Hit(message, None, quote(hello), "capabilities")
    if seen.tools and live(seen).era == "initialize" and (listing := live(seen).stateless_failure):
        message = "The server offers the 2026-07-28 protocol, but lists its tools only after `initialize`."
        fix = "Serve every request without `initialize`, or answer `server/discover` with error -32601."
        yield Hit(message, None, quote(discover, listing), "stateless", fix=fix)
    if discover.outcome == "lost" and not live(seen).remote:
        message = f"Asked `server/discover`, the server {discover.reply}."
        yield Hit(message, None, quote(discover), "discover", "warning")
    elif discover.outcome == "silence":
        message = "The server ignores `server/discover`, so new clients wait before they fall back."
        yield Hit(message, None, quote(discover), "discover", "note")
    elif discover.succeeded and not isinstance(discover.result.get("supportedVersions"), list):
        message = "The server answers `server/discover` with a result that names no versions."
        yield Hit(message, None, quote(discover), "discover", "warning")
    for ping in (each for each in live(seen).others if each.method == "ping" and each.outcome != "lost"):
        if not ping.succeeded:
            yield Hit("The server does not answer `ping` with a result.", None, quote(ping), "ping", "note")
