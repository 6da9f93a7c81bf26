from mcpbr_action.checks.exchanges import RATE_LIMIT, live, quote
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.json_data import text_at
from mcpbr_action.util.text import one_line, plural

_WHO = "A client that offers elicitation, roots and sampling"


@rule(
    "contract",
    "error",
    live=True,
    why="Claude Code, VS Code and others offer some of these, so it passes simple tests and fails for users.",
    fix=(
        "Ignore capabilities and fields that you do not know. Keep reading the client's messages while you "
        "wait for its roots."
    ),
)
def check(seen: Observations) -> Hits:
    """A client that offers elicitation, roots and sampling cannot connect or list the tools, while one that
    offers nothing can. If it only gets fewer tools, that is a warning.
    """
    if (capable := live(seen).capable_client) is None:
        raise NotMeasured("the server was not started for such a client")
    if capable.failure and not RATE_LIMIT.search(capable.failure.reply):
        yield Hit(f"{_WHO} cannot list the tools.", None, quote(capable.failure))
    elif capable.start and (plain := live(seen).starts):
        always = {text_at(tool, "name") for tool in seen.tools}.intersection(*(s.definitions for s in plain))
        if lost := sorted(always.difference(capable.start.definitions)):
            message = f"{_WHO} does not get {plural(len(lost), 'tool')} that others get."
            yield Hit(message, None, one_line(", ".join(lost), 600), "fewer", "warning")
