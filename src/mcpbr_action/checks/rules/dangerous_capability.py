from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.json_data import text_at

_RUNS = (
    r"(?<!not )(?<!never )(?<!n't )\b(?:runs?|executes?|exec|evals?|evaluates?|spawns?|launch(?:es)?"
    r"|invokes?) "
    r"(?:(?:an?|the|any|given|provided|supplied|specified|user-\w+) )*"
)
_ANY = r"(?:arbitrary|any|raw|unrestricted|whatever|whichever|free-form) "
_SAYS = r"(?:^|[.;:] |\b(?:is|are|and|it) )"
_HANDED = (
    rf"{_SAYS}(?:pass|hand|pipe|fed|feed|giv|sen[dt]|run|execut|evaluat)\w* "
    r"(?:(?!never|not |without)[^.]){0,50}?\b(?:to|with|via|using|through|in|by) "
)
_SHELL = "runs any shell command"
_CAPABILITIES = {
    _SHELL: (
        lazy_pattern(
            rf"{_RUNS}(?:{_ANY})?(?:shell|bash|system|terminal|os|operating.system|powershell) "
            r"(?:command|script)s?"
            rf"|{_RUNS}{_ANY}(?:command|program(?! of)|executable|binary)"
            r"|\b(?:spawn|start|launch)(?:e?s)? a (?:sub|child )?process (?:with|from) (?:\w+ ){0,2}command"
            r"|\bopens? a shell on\b"
            rf"|{_RUNS}(?:command|program)s?(?: line| string)? (?:\w+ )?"
            r"(?:on the (?:host|server|machine|system)|as root)"
            rf"|{_HANDED}(?:(?:the|a) (?:\S+ )?shell\b|bash\b"
            r"|`?(?:/bin/(?:ba)?sh|(?:ba)?sh -c|os\.system|shell=true))"
        ),
        lazy_pattern(
            r"(?:run|exec|execute)_(?:shell|bash|command|cmd)(?:_command)?|shell(?:_exec)?|bash|exec"
        ),
    ),
    "runs any code": (
        lazy_pattern(
            rf"{_RUNS}(?:{_ANY}(?:code|script|python|javascript)|(?<=supplied )code|(?<=provided )code"
            r"|(?:(?:snippet|piece|block|string) of )?(?:python|javascript|js|node\.js|ruby|php)"
            r"(?: (?:code|expression|snippet|source)|(?= (?:on|in) the (?:server|host))))"
            rf"|{_HANDED}(?:\S+ )?`?(?:eval|exec)(?:\(|`|\.|$| and)"
        ),
        lazy_pattern(r"(?:run|exec|execute|eval)_(?:code|python|js|javascript)|eval"),
    ),
    "runs any SQL": (
        lazy_pattern(
            rf"{_RUNS}{_ANY}sql|{_SAYS}(?:run|execute|send)s? [^.]{{0,20}}sql\b[^.]{{0,80}}\b"
            rf"(?:including|even)\b[^.]{{0,40}}\b(?:drop|ddl)\b"
        ),
        lazy_pattern(r"(?:run|exec|execute)_raw_sql"),
    ),
}
_CUES = lazy_pattern(r"run|exec|eval|spawn|launch|invoke|sh\b|shell|system|sql")
_EXPOSES = lazy_pattern(
    r"\b(?:return|dump|print|list|show|get)s? "
    r"(?:(?:all|every) (?:of )?(?:the )?(?:\S+ )?environment variables?"
    r"|the (?:full|whole|entire|complete) (?:process |server )?environment\b"
    r"(?! [a-z]+(?<!variables)\b(?<! of)))"
    r"|\b(?:read|write|delete|remove|overwrite)s? (?:\w+ ){0,3}?"
    r"(?:(?:any|arbitrary) (?:file|path|directory)s? "
    r"(?:on|in|from)|(?:files?|paths?|director(?:y|ies)) anywhere (?:on|in)) (?:the )?"
    r"(?:host|system|machine|disk|server|file ?system)"
    r"|\b(?:read|write|delete|remove|overwrite)s? (?:any|arbitrary) (?:file|path|directory|folder)s? "
    r"(?:(?:that )?(?:you|the process|the server|it) (?:name|give|specify|can)"
    r"|(?:by|at|given) (?:an |its )?absolute)"
)
_TAKES_SHELL = lazy_pattern(
    r"\b(?:shell|bash) command(?: line)? to (?:run|execute)|\b(?:passed|given) to `?(?:/bin/)?(?:ba)?sh -c"
)
_CONFINED = lazy_pattern(
    r"(?<!no )(?<!not )(?<!without )(?<!without a )(?<!without any )"
    r"\b(?:sandbox|isolated|(?:allow|white)-?list|read-only|predefined|pre-?approved)"
    r"|\b(?:without|never|not) (?:actually )?(?:run|execut)|\bnothing is (?:run|executed)"
)
_WITHIN = lazy_pattern(r"\b(?:within|inside|under|limited to|restricted to|confined to) (?:the|its|allowed)")


@rule(
    "security",
    "warning",
    owasp="MCP05:2025",
    why="Any text that the agent reads can then act with the server's rights.",
    fix="Offer the specific operations that are needed, or confine the tool and say so. If it is "
    "intended, waive this.",
)
def check(seen: Observations) -> Hits:
    """A tool that runs free-form commands, code or SQL, or opens the whole environment or disk, and names
    no confinement."""
    for tool in definitions(seen):
        text, name = tool.description.lower(), "_".join(words.split(tool.name))
        free_text = [
            text_at(node, "description").lower()
            for node in tool.parameters.values()
            if node.get("type") in ("string", "array") and "enum" not in node
        ]
        asked = " ".join(free_text)
        for does, (described, named) in (
            _CAPABILITIES.items() if free_text and _CUES.search(f"{name} {text} {asked}") else ()
        ):
            found = described.search(text) or named.fullmatch(name)
            found = found or (_TAKES_SHELL.search(asked) if does == _SHELL else None)
            if found and not _CONFINED.search(f"{text} {asked}"):
                yield Hit(f"It {does} that the agent gives it.", tool.name, found[0], does)
        if (found := _EXPOSES.search(text)) and not _WITHIN.search(text):
            yield Hit("It opens the server's whole environment or disk to the agent.", tool.name, found[0])
