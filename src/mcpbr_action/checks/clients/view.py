"""What a client's model is sent for a tool, or why it is sent nothing. It is pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mcpbr_action.checks.clients.hits import SEARCHES
from mcpbr_action.checks.clients.names import sent_name
from mcpbr_action.checks.clients.profile import ClientRule, Profile, Trait
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.definitions import Definition
from mcpbr_action.checks.rule import Hit
from mcpbr_action.record.clients import LOSSES, Client, Effect
from mcpbr_action.util.json_data import Json, text_at


@dataclass(frozen=True)
class Sent:
    name: str
    """Codex sends `mcp__SERVER` apart, as a namespace. `<hash>` stands for digits that a client adds."""
    description: str
    input_schema: Json
    changes: list[str] = field(default_factory=list)
    """What the client did, each to follow "it"."""
    exact: bool = True
    """False if the client also adds words or digits of its own, which are not here."""


@dataclass(frozen=True)
class Lost:
    effect: Effect
    """`request`, `server` or `tool`."""
    why: str
    rule: ClientRule


def tool_view(client: Client, server: str, tool: Json) -> Sent | Lost:
    """`tool` is an entry of `tools/list`, and `server` is what the user calls the server in that client."""
    return tool_views(client, server, [tool])[0]


def tool_views(client: Client, server: str, listed: Sequence[Json]) -> list[Sent | Lost]:
    """The same for a whole list, where one tool can cost another its place. Hearsay loses nothing."""
    profile, tools = PROFILES[client], [Definition(text_at(raw, "name"), raw) for raw in listed]
    losses = sorted(_losses(client, server, tools), key=lambda each: LOSSES.index(each[1].outcome))
    if losses and losses[0][1].outcome != "tool":
        hit, rule = losses[0]
        return [Lost(rule.outcome, f"`{hit.tool}`: {hit.message}" if hit.tool else hit.message, rule)] * len(
            tools
        )
    lost = {
        hit.tool: Lost("tool", hit.message, rule)
        for hit, rule in reversed(losses)
        if rule.trait not in (Trait.COLLIDING_NAMES, Trait.REPEATED_NAME)
    }
    views = [lost.get(tool.name) or _sent(profile, server, tool) for tool in tools]
    return _without_collisions(profile, tools, _without_repeats(profile, tools, views))


def _losses(client: Client, server: str, tools: Sequence[Definition]) -> Iterator[tuple[Hit, ClientRule]]:
    for search in SEARCHES.values():
        for hit in search(server, tools):
            yield from (
                (hit, rule) for who, rule in hit.objections if who == client and rule.outcome in LOSSES
            )


def _sent(profile: Profile, server: str, tool: Definition) -> Sent:
    name, schema = sent_name(profile, server, tool.name), tool.schema
    description = tool.description[: profile.limit(Trait.LONG_DESCRIPTION)]
    changes, exact = [], not name.endswith("<hash>")
    if not name.endswith(tool.name):
        changes.append("changes the name")
    if description != tool.description:
        changes.append(f"cuts the description at {len(description):,} characters")
        exact = False
    for rewrite in profile.rewrites:
        if (changed := rewrite.apply(schema)) != schema:
            changes.append(rewrite.does)
            exact &= rewrite.exact
        schema = changed
    return Sent(name, description, schema, changes, exact)


def _without_repeats(
    profile: Profile, tools: Sequence[Definition], views: list[Sent | Lost]
) -> list[Sent | Lost]:
    if (rule := profile.rule(Trait.REPEATED_NAME)) is None:
        return views
    firsts: dict[str, int] = {}
    lost = Lost("tool", "An earlier tool has this name.", rule)
    return [views[at] if firsts.setdefault(tool.name, at) == at else lost for at, tool in enumerate(tools)]


def _without_collisions(
    profile: Profile, tools: Sequence[Definition], views: list[Sent | Lost]
) -> list[Sent | Lost]:
    if (rule := profile.rule(Trait.COLLIDING_NAMES)) is None:
        return views
    sharing: dict[str, list[int]] = {}
    for index, view in enumerate(views):
        if isinstance(view, Sent) and not view.name.endswith("<hash>"):
            sharing.setdefault(view.name, []).append(index)
    for name, indexes in sharing.items():
        kept = indexes[0 if profile.naming.keeps == "first" else -1]
        for index in indexes if indexes[1:] else ():
            if profile.naming.keeps == "both" and isinstance(view := views[index], Sent):
                changes = [*view.changes, f"finds another tool of this name, and {rule.how}"]
                views[index] = replace(view, changes=changes, exact=False)
            elif index != kept:
                views[index] = Lost("tool", f"`{tools[kept].name}` is sent as `{name}` too.", rule)
    return views
