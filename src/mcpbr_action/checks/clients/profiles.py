"""Each client's rules, with where they come from. Only those that are more than hearsay can fail a job."""

from mcpbr_action.checks.clients import codex, rewrites
from mcpbr_action.checks.clients.profile import ClientRule, Naming, Profile, Source, Trait
from mcpbr_action.record.clients import Client

_CLAUDE_RUN = Source("observed", "2027-01-04", "Claude Code 2.1.358")
_CLAUDE_DOCS = Source("published", "2027-01-02", "code.claude.com/docs/en/mcp")
_CODEX_RUN = Source("observed", "2027-01-04", "Codex 0.177.4 with gpt-5.5")
_GEMINI_RUN = Source("observed", "2027-01-04", "Gemini CLI 0.72.0")
_OPENCODE_RUN = Source("observed", "2027-01-04", "OpenCode 1.19.5 with an OpenAI-compatible model")
_COPILOT_RUN = Source("observed", "2027-01-02", "Copilot CLI 1.0.102 with gpt-4.1")
_VSCODE_CODE = Source("published", "2026-03-29", "microsoft/vscode-copilot-chat@31acd00a8")
_VSCODE_NOTES = Source("hearsay", "2026-11-26", "Another linter's notes on microsoft/vscode@24bc9d52")
_OPENAI_SDK = Source("published", "2027-01-02", "PyPI's openai 3.77.0, for Chat Completions")
_OPENAI_ROOT = Source(
    "reported", "2026-08-05", "langchain-ai/langchainjs#9804, makenotion/notion-mcp-server#340"
)
_GEMINI_SDK = Source("published", "2027-01-02", "PyPI's google-genai 3.12.0")
_BEDROCK_SDK = Source("published", "2027-01-02", "PyPI's botocore 1.45.11")

# An API takes whatever name its caller gives. This is the usual form, and the longest.
_THROUGH_A_CLIENT = Naming("mcp__{server}__{tool}")
_RENAMED = "needs its caller to replace the character"
_TO_A_FILE = "gives the model a file's path instead"
_WHOLE_LINES = "keeps only the lines that fit"
_REPLACES = "replaces the character"
_NO_TEXT = "shows the model `{}` and not the text"
_OLDER_FIELD = "minds this in the older field, `parameters`"

_CLAUDE_CODE = Profile(
    "Claude Code",
    Naming("mcp__{server}__{tool}", keeps="first"),
    (
        ClientRule(Trait.LONG_NAME, "tool", _CLAUDE_RUN, limit=128),
        ClientRule(Trait.ODD_NAME, "altered", _CLAUDE_RUN, _REPLACES),
        ClientRule(Trait.COLLIDING_NAMES, "tool", _CLAUDE_RUN, "keeps the first"),
        ClientRule(Trait.LONG_DESCRIPTION, "altered", _CLAUDE_RUN, "cuts the end off", 4096),
        ClientRule(Trait.LONG_INSTRUCTIONS, "altered", _CLAUDE_RUN, "cuts the end off", 4096),
        ClientRule(Trait.MISTYPED_FIELD, "tool", _CLAUDE_RUN),
        ClientRule(Trait.OUTPUT_NOT_SCHEMA, "tool", _CLAUDE_RUN),
        ClientRule(Trait.ROOT_NOT_OBJECT, "tool", _CLAUDE_RUN),
        ClientRule(Trait.ROOT_UNION, "altered", _CLAUDE_RUN, "merges the branches"),
        ClientRule(Trait.ODD_PARAMETER_NAME, "tool", _CLAUDE_RUN),
        ClientRule(Trait.NOT_2020_UNDECLARED, "tool", _CLAUDE_RUN),
        ClientRule(Trait.LARGE_RESULT, "altered", _CLAUDE_RUN, _TO_A_FILE, 50_000),
        ClientRule(Trait.RESULT_OF_MANY_TOKENS, "altered", _CLAUDE_DOCS, _TO_A_FILE, 25_000),
        ClientRule(Trait.EMPTY_STRUCTURE, "altered", _CLAUDE_RUN, _NO_TEXT),
    ),
    (rewrites.DROP_TOP_LEVEL_NULLS, rewrites.MERGE_UNION),
)

_CODEX = Profile(
    "Codex",
    Naming("mcp__{server}__{tool}", r"[^A-Za-z0-9_]", shorten=lambda name: f"{name[:115]}_<hash>"),
    (
        ClientRule(Trait.LONG_NAME, "altered", _CODEX_RUN, "ends it with a hash", 128),
        ClientRule(Trait.ODD_NAME, "altered", _CODEX_RUN, _REPLACES),
        ClientRule(Trait.COLLIDING_NAMES, "altered", _CODEX_RUN, "ends both with a hash"),
        ClientRule(Trait.REPEATED_NAME, "tool", _CODEX_RUN, "keeps the first"),
        ClientRule(Trait.MISTYPED_FIELD, "server", _CODEX_RUN),
        ClientRule(Trait.NO_SCHEMA, "server", _CODEX_RUN),
        ClientRule(Trait.OUTPUT_NOT_SCHEMA, "server", _CODEX_RUN),
        ClientRule(Trait.MISTYPED_KEYWORD, "tool", _CODEX_RUN),
        ClientRule(
            Trait.MANY_TOOLS,
            "tool",
            Source("hearsay", "2026-10-09", "m3.sineframe.com/blog/claude-code-vs-codex-mcp"),
            "drops the rest",
            2048,
        ),
        ClientRule(
            Trait.ROOT_UNION,
            "request",
            Source("hearsay", "2026-05-20", "Dicklesworthstone/flywheel_connectors#49"),
        ),
        ClientRule(Trait.LIST_OF_ITEMS, "tool", _CODEX_RUN),
        ClientRule(Trait.NO_ITEMS, "altered", _CODEX_RUN, "asks for strings"),
        ClientRule(Trait.BOOLEAN_PARAMETER, "altered", _CODEX_RUN, "asks for a string"),
        ClientRule(Trait.UNTYPED, "altered", _CODEX_RUN, "drops its description"),
        ClientRule(Trait.UNTYPED_CHOICE, "altered", _CODEX_RUN, "asks for a string"),
        ClientRule(Trait.CONSTRAINTS, "altered", _CODEX_RUN, "drops them"),
        ClientRule(
            Trait.LARGE_SCHEMA, "altered", _CODEX_RUN, "drops every parameter's description", codex.MOST_BYTES
        ),
        ClientRule(Trait.RESULT_OF_MANY_BYTES, "altered", _CODEX_RUN, "cuts the middle out", 48_000),
        ClientRule(Trait.EMPTY_STRUCTURE, "altered", _CODEX_RUN, _NO_TEXT),
    ),
    (codex.REDUCE, codex.COMPACT),
)

_GEMINI_CLI = Profile(
    "Gemini CLI",
    Naming(
        "mcp_{server}_{tool}",
        r"[^A-Za-z0-9_.:-]",
        shorten=lambda name: f"{name[:30]}...{name[-30:]}",
        keeps="last",
    ),
    (
        ClientRule(Trait.LONG_NAME, "altered", _GEMINI_RUN, "cuts the middle out", 63),
        ClientRule(Trait.ODD_NAME, "altered", _GEMINI_RUN, _REPLACES),
        ClientRule(Trait.COLLIDING_NAMES, "tool", _GEMINI_RUN, "keeps the last"),
        ClientRule(Trait.MANY_TOOLS, "request", _GEMINI_SDK, limit=512),
        ClientRule(Trait.NULL_FIELD, "server", _GEMINI_RUN),
        ClientRule(Trait.MISTYPED_FIELD, "server", _GEMINI_RUN),
        ClientRule(Trait.MISTYPED_TOP, "server", _GEMINI_RUN),
        ClientRule(Trait.ROOT_NOT_OBJECT, "server", _GEMINI_RUN),
        ClientRule(Trait.BOOLEAN_PARAMETER, "server", _GEMINI_RUN),
        ClientRule(Trait.OUTPUT_NOT_OBJECT, "server", _GEMINI_RUN),
        ClientRule(Trait.BOOLEAN_OUTPUT, "server", _GEMINI_RUN),
        ClientRule(Trait.MISTYPED_OUTPUT, "server", _GEMINI_RUN),
        ClientRule(Trait.LARGE_RESULT, "altered", _GEMINI_RUN, "cuts the middle out", 40_000),
        ClientRule(Trait.RESULT_OF_MANY_BYTES, "altered", _GEMINI_RUN, "cuts the end off", 64 * 1024),
        ClientRule(Trait.STRUCTURE_ALONE, "altered", _GEMINI_RUN, "shows the model nothing"),
    ),
    (rewrites.NULLABLE, rewrites.ADD_WAITING),
)

_OPENCODE = Profile(
    "OpenCode",
    Naming("{server}_{tool}", keeps="last"),
    (
        ClientRule(Trait.ODD_NAME, "altered", _OPENCODE_RUN, _REPLACES),
        ClientRule(Trait.COLLIDING_NAMES, "tool", _OPENCODE_RUN, "keeps the last"),
        ClientRule(Trait.NULL_FIELD, "server", _OPENCODE_RUN),
        ClientRule(Trait.MISTYPED_FIELD, "server", _OPENCODE_RUN),
        ClientRule(Trait.MISTYPED_TOP, "server", _OPENCODE_RUN),
        ClientRule(Trait.ROOT_NOT_OBJECT, "server", _OPENCODE_RUN),
        ClientRule(Trait.BOOLEAN_PARAMETER, "server", _OPENCODE_RUN),
        ClientRule(Trait.ONLY_ADDITIONAL, "altered", _OPENCODE_RUN, "forbids every argument"),
        ClientRule(Trait.RESULT_OF_MANY_BYTES, "altered", _OPENCODE_RUN, _WHOLE_LINES, 51_200),
        ClientRule(Trait.RESULT_OF_MANY_LINES, "altered", _OPENCODE_RUN, _WHOLE_LINES, 2000),
    ),
    (rewrites.AS_OBJECT, rewrites.CLOSE),
)

_COPILOT_CLI = Profile(
    "Copilot CLI",
    Naming("{server}-{tool}", filler="-", shorten=lambda name: name[:64]),
    (
        ClientRule(Trait.LONG_NAME, "altered", _COPILOT_RUN, "cuts the end off", 64),
        ClientRule(Trait.ODD_NAME, "altered", _COPILOT_RUN, _REPLACES),
        ClientRule(Trait.COLLIDING_NAMES, "altered", _COPILOT_RUN, "numbers them"),
        ClientRule(Trait.ROOT_UNION, "altered", _COPILOT_RUN, "moves it into the description"),
        ClientRule(Trait.LIST_OF_ITEMS, "altered", _COPILOT_RUN, "allows the items in any order"),
        ClientRule(Trait.LARGE_RESULT, "altered", _COPILOT_RUN, _TO_A_FILE, 20 * 1024),
    ),
    (
        rewrites.DESCRIBE_UNION,
        rewrites.AS_OBJECT,
        rewrites.BOOLEANS_AS_OBJECTS,
        rewrites.ITEMS_AS_UNION,
        rewrites.ADD_ITEMS,
        rewrites.DESCRIBE_CONSTRAINTS,
    ),
)

_VSCODE = Profile(
    "VS Code",
    Naming("mcp_{server:.13}_{tool}", shorten=lambda name: name[:64]),
    (
        ClientRule(Trait.LONG_NAME, "altered", _VSCODE_NOTES, "cuts the end off", 64),
        ClientRule(Trait.MANY_TOOLS, "altered", _VSCODE_CODE, "hides them in groups", 128),
        ClientRule(Trait.NO_ITEMS_IN_PLACE, "request", _VSCODE_CODE),
        ClientRule(Trait.INVALID, "tool", _VSCODE_CODE),
        ClientRule(
            Trait.NAMES_2020, "tool", Source("hearsay", "2025-09-18", "firecrawl/firecrawl-mcp-server#107")
        ),
        ClientRule(Trait.ROOT_NOT_OBJECT, "altered", _VSCODE_CODE, "drops every parameter"),
        ClientRule(Trait.ROOT_UNION, "altered", _VSCODE_CODE, "drops the branches"),
        ClientRule(Trait.ROOT_CONDITION, "altered", _VSCODE_CODE, "drops the condition"),
        ClientRule(Trait.LIST_OF_ITEMS, "altered", _VSCODE_CODE, "allows the items in any order"),
        ClientRule(Trait.LARGE_RESULT, "altered", _VSCODE_CODE, _TO_A_FILE, 8 * 1024),
        ClientRule(Trait.EMPTY_STRUCTURE, "altered", _VSCODE_NOTES, _NO_TEXT),
    ),
    (
        rewrites.EMPTY_UNLESS_OBJECT,
        rewrites.AS_OBJECT,
        rewrites.DROP_TOP_LEVEL_LOGIC,
        rewrites.DEFINED_REQUIRED,
        rewrites.ITEMS_AS_UNION,
    ),
)

_CURSOR = Profile(
    "Cursor",
    Naming("{server}_{tool}", shorten=lambda name: f"{name[:54]}<hash>"),
    (
        ClientRule(
            Trait.LONG_NAME,
            "altered",
            Source("hearsay", "2027-01-02", "forum.cursor.com/t/155408"),
            "ends it with a hash",
            61,
        ),
    ),
)

_ANTHROPIC_API = Profile(
    "Anthropic API",
    _THROUGH_A_CLIENT,
    (
        ClientRule(Trait.LONG_NAME, "request", _CLAUDE_DOCS, limit=128),
        ClientRule(Trait.ODD_NAME, "altered", _CLAUDE_DOCS, _RENAMED),
        ClientRule(
            Trait.ROOT_NOT_OBJECT, "request", Source("published", "2027-01-04", "PyPI's anthropic 2.25.0")
        ),
        ClientRule(Trait.ROOT_UNION, "request", _CLAUDE_DOCS),
        ClientRule(Trait.ODD_PARAMETER_NAME, "request", _CLAUDE_DOCS),
        ClientRule(Trait.NOT_2020, "request", _CLAUDE_DOCS),
    ),
)

_OPENAI_API = Profile(
    "OpenAI API",
    _THROUGH_A_CLIENT,
    (
        ClientRule(Trait.LONG_NAME, "request", _OPENAI_SDK, "has this limit in Chat Completions", 64),
        ClientRule(Trait.ODD_NAME, "altered", _OPENAI_SDK, _RENAMED),
        ClientRule(
            Trait.MANY_TOOLS,
            "request",
            Source("reported", "2025-08-22", "zed-industries/zed#32946, 0x4m4/hexstrike-ai#29"),
            "has this limit in Chat Completions",
            128,
        ),
        ClientRule(Trait.ROOT_NOT_OBJECT, "request", _OPENAI_ROOT),
        ClientRule(Trait.ROOT_UNION, "request", _OPENAI_ROOT),
        ClientRule(Trait.ROOT_CHOICE, "request", _OPENAI_ROOT),
        ClientRule(
            Trait.NO_PROPERTIES,
            "request",
            Source(
                "reported", "2025-12-07", "openai/openai-agents-python#449, github/github-mcp-server#1548"
            ),
        ),
        ClientRule(
            Trait.NO_ITEMS,
            "request",
            Source("reported", "2026-05-17", "matthewhand/mcp-openapi-proxy#16, eddmpython/dartlab#33"),
        ),
        ClientRule(
            Trait.LOOKAROUND,
            "request",
            Source("reported", "2026-09-10", "SmartBear/smartbear-mcp#491, cline/cline#14019"),
        ),
        ClientRule(
            Trait.INVALID,
            "request",
            Source(
                "reported", "2026-05-03", "blurrah/mcp-graphql#14, smallmain/vscode-unify-chat-provider#162"
            ),
        ),
    ),
)

_GEMINI_API = Profile(
    "Gemini API",
    _THROUGH_A_CLIENT._replace(odd=r"[^A-Za-z0-9_.:-]"),
    (
        ClientRule(Trait.LONG_NAME, "request", _GEMINI_SDK, limit=128),
        ClientRule(Trait.ODD_NAME, "altered", _GEMINI_SDK, _RENAMED),
        ClientRule(Trait.MANY_TOOLS, "request", _GEMINI_SDK, limit=512),
        ClientRule(Trait.ROOT_NOT_OBJECT, "request", _GEMINI_SDK),
        ClientRule(
            Trait.UNTYPED,
            "request",
            Source("reported", "2026-02-26", "google-gemini/gemini-cli#5694, QuantumNous/new-api#3022"),
            _OLDER_FIELD,
        ),
        ClientRule(
            Trait.NO_ITEMS,
            "request",
            Source("reported", "2026-06-04", "boshyxd/robloxstudio-mcp#72, wecode-ai/Wegent#1274"),
            _OLDER_FIELD,
        ),
        ClientRule(
            Trait.EMPTY_CHOICE,
            "request",
            Source("reported", "2026-04-24", "Bobsilvio/ha-claude#32, sbroenne/mcp-server-excel#607"),
            _OLDER_FIELD,
        ),
        ClientRule(
            Trait.CHOICE_NOT_TEXT,
            "request",
            Source("reported", "2027-01-04", "microsoft/azure-devops-mcp#139, rikkahub/rikkahub#477"),
            _OLDER_FIELD,
        ),
        ClientRule(Trait.REQUIRED_LOOP, "request", Source("hearsay", "2027-01-02", "Users' notes")),
    ),
)

_BEDROCK = Profile(
    "Bedrock",
    _THROUGH_A_CLIENT,
    (
        ClientRule(Trait.LONG_NAME, "request", _BEDROCK_SDK, limit=64),
        ClientRule(Trait.ODD_NAME, "altered", _BEDROCK_SDK, _RENAMED),
        ClientRule(
            Trait.EMPTY_DESCRIPTION,
            "request",
            Source("hearsay", "2027-01-02", "botocore 1.45.11 refuses one, but a caller may leave it out"),
        ),
        ClientRule(Trait.ROOT_NOT_OBJECT, "request", _BEDROCK_SDK),
        ClientRule(
            Trait.ROOT_UNION,
            "request",
            Source("reported", "2026-08-10", "kirodotdev/Kiro#9638, DeusData/codebase-memory-mcp#1524"),
            "minds this for Claude models",
        ),
        ClientRule(
            Trait.NOT_2020, "request", Source("hearsay", "2025-05-23", "acomagu/vscode-as-mcp-server#6")
        ),
    ),
)

PROFILES: dict[Client, Profile] = {
    "claude-code": _CLAUDE_CODE,
    "codex": _CODEX,
    "gemini-cli": _GEMINI_CLI,
    "opencode": _OPENCODE,
    "copilot-cli": _COPILOT_CLI,
    "vscode": _VSCODE,
    "cursor": _CURSOR,
    "anthropic-api": _ANTHROPIC_API,
    "openai-api": _OPENAI_API,
    "gemini-api": _GEMINI_API,
    "bedrock": _BEDROCK,
}
