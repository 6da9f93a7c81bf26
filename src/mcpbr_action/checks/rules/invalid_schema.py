from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import text_at
from mcpbr_action.util.text import one_line


@rule(
    "contract",
    "error",
    why="Clients and model APIs validate schemas, and one invalid schema fails the whole request.",
    fix="Correct the keyword, or name the schema's dialect in `$schema`.",
)
def check(seen: Observations) -> Hits:
    """An input or output schema that breaks the dialect that it names, which by default is 2020-12."""
    for tool in definitions(seen):
        for key, schema in tool.schemas():
            named = text_at(schema, "$schema")
            if not (found := schemas.complaint(schema, named or schemas.DEFAULT_DIALECT)):
                continue
            path, problem = found
            evidence = f"{key}{path}: {problem}"
            if not named and not schemas.complaint(schema, schemas.DRAFT_7):
                message = f"`{key}` is valid only as draft-07, but has no `$schema` to say so."
                yield Hit(message, tool.name, evidence, key, "warning")
            else:
                message = f"`{key}` is invalid at {schemas.place(path)}: {one_line(problem)}."
                yield Hit(message, tool.name, evidence, key)
