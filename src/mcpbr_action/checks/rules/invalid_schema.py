from mcpbr_action.checks import schemas
from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.clients.schema_traits import invalid
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hits, Observations, rule
from mcpbr_action.util.json_data import mapping_at


@rule(
    "contract",
    "error",
    why="Clients and model APIs validate schemas, and one invalid schema fails the whole request.",
    fix="Correct the keyword, or name the schema's dialect in `$schema`.",
)
def check(seen: Observations) -> Hits:
    """An input or output schema that breaks the dialect that it names, which by default is 2020-12."""
    yield from client_hits("invalid-schema", seen)
    for tool in definitions(seen):
        schema = mapping_at(tool.raw, "outputSchema")
        if schema and (found := schemas.complaint(schema, schemas.dialect_of(schema))):
            yield invalid(tool, "outputSchema", found)
