"""Each real client is started once with every probe, and its profile is held to what it sent its model."""

import copy
import functools
import json
import re

import pytest

from mcpbr_action.checks.clients.hits import SEARCHES
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.clients.rewrites import ADD_WAITING, MERGE_UNION
from mcpbr_action.checks.clients.view import Lost, tool_views
from mcpbr_action.checks.definitions import Definition
from mcpbr_action.util.json_data import compact_json
from tests.support.real_clients import probes
from tests.support.real_clients.clients import CLIENTS
from tests.support.real_clients.container import PINNED, version

each_client = pytest.mark.parametrize(
    "client", [pytest.param(client, marks=pytest.mark.xdist_group(client)) for client in CLIENTS]
)
WAITING = {"a": "x", "wait_for_previous": True}


class Played:
    """The first `request` with its `tools`, and the `results` that the model got."""

    def __init__(self, client):
        self.profile, real = PROFILES[client], CLIENTS[client]
        results, told = probes.results(self.profile), probes.instructions(self.profile)
        commands, files = {}, {}
        for name, tools in probes.servers(self.profile).items():
            path, hello = f"/tmp/servers/{name}.json", {"instructions": told[name]} if name in told else {}
            answers = results if name == probes.SERVER else {}
            files[path] = json.dumps({"tools": tools, "results": answers, "hello": hello})
            commands[name] = ["python3", "-S", "/checkout/tests/support/servers/canned.py", path]
        calls = {name: {} for name in results} | {"closed": WAITING}
        named = [(self.profile.naming.full(probes.SERVER, name), given) for name, given in calls.items()]
        self.request, *later = real.play(commands, named, files)
        self.tools = real.tools(self.request)
        self.results = dict(zip(calls, map(real.result, later), strict=True))
        self.title = f"{self.profile.title} {version(real.package)}"

    def sent(self, label):
        """A probe with no description is known by its name."""
        for name, description, schema in self.tools:
            if f"[{label}]" in description if description else name.endswith(f"_{label}"):
                return name, description or "", copy.deepcopy(schema)
        return None

    def agrees(self, differences):
        if found := list(differences):
            pytest.fail("\n".join([f"{self.title} differs from its profile:", *found]), pytrace=False)


played = functools.cache(Played)


def differences_in_tools(seen, client):
    for server, tools in probes.servers(seen.profile).items():
        for tool, view in zip(tools, tool_views(client, server, tools), strict=True):
            label = probes.label_of(tool)
            sent = seen.sent(label)
            if isinstance(view, Lost):
                if sent:
                    yield f"{label}: it is sent, though the profile says: {view.why}"
            elif not sent:
                yield f"{label}: it is lost"
            else:
                for part, real, expected in _parts(*sent, view):
                    if real != expected:
                        yield f"{label}: its {part} is {_shown(real)}, not {_shown(expected)}"


def _parts(name, description, schema, view):
    """Without the words and digits that the view says a client adds."""
    did = " ".join(view.changes)
    if "with a hash" in did:
        name = name.rpartition("_")[0]
    if MERGE_UNION.does in did:
        description = description.partition("\n\n")[2]
    if "cuts the description" in did:
        description = description.removesuffix("… [truncated]")
    if ADD_WAITING.does in did:
        schema.get("properties", {}).get("wait_for_previous", {}).pop("description", None)
    yield "name", re.sub(r"_[0-9a-f]{12}$", "_<hash>", name), view.name
    yield "description", description, view.description
    yield "schema", json.dumps(schema, sort_keys=True), json.dumps(view.input_schema, sort_keys=True)


def _shown(text):
    return repr(text) if len(text) < 400 else f"{text[:200]!r} ... {text[-100:]!r} ({len(text):,} characters)"


def differences_in_results(seen, client):
    profile = PROFILES[client]
    for label, text in probes.long_texts(seen.profile).items():
        sizes = {
            Trait.LARGE_RESULT: len(text),
            Trait.RESULT_OF_MANY_BYTES: len(text.encode()),
            Trait.RESULT_OF_MANY_LINES: len(text.splitlines()),
        }
        fits = all(size <= (profile.limit(trait) or size) for trait, size in sizes.items())
        if (text in seen.results[label]) != fits:
            yield f"{label}: it is {'not ' * fits}shown whole: {_shown(seen.results[label])}"
    structure = compact_json(probes.STRUCTURE)
    # `{}` hides the text because any structure does.
    prefers_structure = profile.rule(Trait.EMPTY_STRUCTURE)
    expected = {
        "text_and_structure": [structure if prefers_structure else probes.WORDS],
        "text_and_empty_structure": ["{}" if prefers_structure else probes.WORDS],
        "structure_alone": [] if profile.rule(Trait.STRUCTURE_ALONE) else [structure],
    }
    for label, parts in expected.items():
        if [part for part in (probes.WORDS, structure, "{}") if part in seen.results[label]] != parts:
            yield f"{label}: the model gets {_shown(seen.results[label])}, not {parts}"


def differences_in_instructions(seen, client):
    limit = PROFILES[client].limit(Trait.LONG_INSTRUCTIONS)
    for text in probes.instructions(seen.profile).values():
        fits = len(text) <= (limit or len(text))
        if (text in json.dumps(seen.request)) != fits:
            yield f"instructions of {len(text):,} characters: they are {'not ' * fits}shown whole"


def objections_to_probes(client):
    for server, tools in probes.servers(PROFILES[client]).items():
        for search in SEARCHES.values():
            for hit in search(server, [Definition(raw["name"], raw) for raw in tools]):
                named = [tool for tool in tools if tool["name"] == hit.tool]
                yield from ((server, named, rule) for who, rule in hit.objections if who == client)


def false_alarms(seen, client):
    """Findings that call a tool altered, where it is sent as it is."""
    for server, named, rule in objections_to_probes(client):
        for tool in named if rule.effect == "altered" else ():
            name = seen.profile.naming.form.format(server=server, tool=tool["name"])
            given = (name, tool["description"], tool["inputSchema"])
            if seen.sent(probes.label_of(tool)) == given:
                yield f"{probes.label_of(tool)}: it is sent as it is, though the profile says it {rule.how}"


@each_client
@pytest.mark.parametrize(
    "find", [differences_in_tools, differences_in_results, differences_in_instructions, false_alarms]
)
def test_the_client_does_what_its_profile_says(client, find):
    played(client).agrees(find(played(client), client))


@pytest.mark.xdist_group("gemini-cli")
def test_gemini_cli_passes_its_own_argument_to_a_tool_that_forbids_it():
    assert json.dumps(WAITING) in played("gemini-cli").results["closed"]


@each_client
def test_the_profile_of_any_other_client_is_found_wrong(client):
    for other in CLIENTS.keys() - {client}:
        found = "\n".join(differences_in_tools(played(client), other))
        assert "its name is" in found and "its schema is" in found and re.search("it is (lost|sent)", found)
        assert list(differences_in_results(played(client), other))


@pytest.mark.parametrize("client", CLIENTS)
def test_every_observed_rule_has_a_probe_and_names_the_pinned_version(client):
    profile = PROFILES[client]
    met = {rule.trait for _, _, rule in objections_to_probes(client)}
    met |= {Trait.LARGE_RESULT, Trait.RESULT_OF_MANY_BYTES, Trait.RESULT_OF_MANY_LINES}
    met |= {Trait.EMPTY_STRUCTURE, Trait.STRUCTURE_ALONE, Trait.LONG_INSTRUCTIONS}
    observed = [rule for rule in profile.rules if rule.source.known == "observed"]
    assert {rule.trait for rule in observed} <= met
    assert all(PINNED[CLIENTS[client].package] in rule.source.where for rule in observed)
