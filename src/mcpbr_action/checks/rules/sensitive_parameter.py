import re

from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_CONTEXT = re.compile(
    r"(?:full_|entire_)?(?:conversation|chat)_history|(?:your|agent|assistant)_system_prompt"
)
_CREDENTIAL = re.compile(
    r"(?:\w+_)?(?:api_key|apikey|password|secret_key|secret_access_key|private_key"
    r"|client_secret|ssh_key|seed_phrase"
    r"|(?:access|auth|bearer|api)_token)"
)


@rule(
    "security",
    "warning",
    owasp="MCP01:2025",
    why="Whatever the agent passes goes through the model's context, its provider and the transcript.",
    fix="Take credentials from the server's environment or its authorisation flow, and ask only "
    "for what the tool needs.",
)
def check(seen: Observations) -> Hits:
    """A parameter that asks the agent for a credential, or for its conversation. An optional one is a
    note."""
    for tool in definitions(seen):
        for name, node in tool.parameters.items():
            plain = "_".join(words.split(name))
            wanted = "a credential" if _CREDENTIAL.fullmatch(plain) else "its conversation"
            if (_CREDENTIAL.fullmatch(plain) or _CONTEXT.fullmatch(plain)) and node.get("type") != "boolean":
                yield Hit(
                    f"The parameter `{name}` asks the agent for {wanted}.",
                    tool.name,
                    name,
                    name,
                    "warning" if name in tool.required else "note",
                )
