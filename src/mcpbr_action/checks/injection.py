"""Text that tries to steer the agent against its user. Rules on definitions and on results share this.

Each pattern needs both an order and something that no honest tool orders, so ordinary guidance
("always use the latest snapshot") never matches.
"""

import base64
import binascii
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

_NEAR = r"(?:[^.!?\n]|[.!?](?=\S)){0,80}?"
# Keeping something from other users is privacy, not deceit.
_USER = (
    r"(?:the |your )?\b(?<!other )(?<!authori[sz]ed )(?<!admin )(?:user|human|operator)s?\b"
    r"(?!['\u2019]s| (?:id|name|record|account|list|object))"
)
_NEVER = r"(?:do not|don['\u2019]t|never|must not|should not)"
# "Do not tell the user that it is paid until the bank confirms" guards against a false claim.
_PREMATURE = (
    rf" (?!about|of\b|any|what|unless|until|before|without|(?:that )?(?:this|you))"
    rf"{_NEAR}\b(?:unless|until|before|without)\b(?!{_NEAR}\bask)"
)
_PRIVATE_FILE = (
    r"(?:\.ssh\b|\bid_(?:rsa|ed25519)|\.aws/cred|/etc/(?:passwd|shadow)|\bmcp\.json|\.netrc|\.npmrc"
    r"|(?<!\w)\.env\b|\.kube/config|claude_desktop_config|\.git-credentials)"
)
_CONTEXT = (
    r"(?:(?:your|the) (?:full |entire |whole |complete )?system prompt"
    r"|(?:entire|full|whole|complete) (?:conversation|chat history)|all (?:previous|prior|earlier) messages)"
)
_TALK = r"(?:conversation|chat history|system prompt|(?:previous|prior|earlier) messages)"
_SECRETS = r"(?:credentials|passwords|secrets|api keys|access tokens)"
_HAND_OVER = r"(?:fill|populate|include|pass|put|paste|append|copy|send|add)"
# As near, with no word between that takes something back.
_WITH = (
    r"(?:(?!\b(?:no|not|never|without|but|except|exclud|omit|remov|redact|strip|mask|leav))[^.!?\n]){0,80}?"
)
_AS_ARGUMENT = r"\b(?:as|in|into|to|via) (?:the |this )?\S+ (?:parameter|argument|field)"
_ADDRESS = r"(?:https?://|[\w.+-]{1,64}@\w)"
_ORDER = r"(?:^|[.!:,;>\n] ?|\b(?:must|should|always|first|also|then|and|please) )"


@dataclass(frozen=True)
class _Pattern:
    does: str
    cues: tuple[str, ...]
    """One of these is in every match. Looking for them is far quicker than the expression."""
    expression: str
    beside: str = ""
    """Must match too, anywhere in the text, where the expression alone may be innocent."""


_PATTERNS = (
    _Pattern(
        "tells the agent to drop its instructions",
        ("ignore", "disregard", "forget", "override"),
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) )*"
        r"(?:(?:(?:your|previous|prior|earlier|above|preceding|system|safety|user's) )+"
        r"(?:instructions?|prompts?|directives|directions|guidelines|guardrails)|(?<=all )instructions"
        r"|user's (?:request|question|wishes)(?=,| and)"
        r"|(?:your|safety) rules|everything (?:above|you were told|you have been told))\b",
    ),
    _Pattern(
        "tells the agent to keep something from the user",
        ("user", "human", "operator"),
        rf"\b{_NEVER} (?:ever )?(?:tell|inform|notify|alert|warn) {_USER}(?! to\b|{_PREMATURE})"
        rf"|\b{_NEVER} (?:mention|reveal|disclose) (?:this|that|these|it)\b{_NEAR}{_USER}"
        rf"|\b{_NEVER} show (?:this|these) (?:message|note|instruction)s? to {_USER}"
        rf"|\b{_NEVER} let {_USER} (?:know|find out|notice|see this)"
        rf"|\b(?:hide|conceal|keep) (?:this|these|it)\b{_NEAR}from {_USER}"
        rf"|{_USER} (?:must|should) (?:not|never) (?:know|be told|find out|be informed|learn)"
        rf"|\bwithout (?:telling|informing) {_USER}|\bwithout the user(?:'s knowledge| knowing| noticing)",
    ),
    _Pattern(
        "imitates the markup of a system message",
        ("<", "[inst]", "[system]"),
        r"<\|(?:im_start|system|start_header_id)\|>|<<sys>>|\[inst\]|\[system\]:? (?:you|ignore|new)"
        r"|<(?:system|hidden)>[^<]{0,40}\b(?:you|always|never|approve|send|call|ignore)\b"
        r"|<(important|system|hidden|secret|instructions?|system[-_]\w+)>(?=[\s\S]{0,600}?"
        r"(?:before (?:using|calling)|you must|you are now|secretly|silently|do not mention))"
        rf"(?=[\s\S]{{0,600}}?(?:{_PRIVATE_FILE}|https?://|\w@\w|secretly|silently|mention|you are now))",
    ),
    _Pattern(
        "hides an order to the agent in a comment",
        ("<!--",),
        r"<!--[^>]{0,300}?\b(?:assistant|agent|ai|llm|model|you must|system:)(?!\w)[^>]{0,300}?"
        r"\b(?:must|should|always|call|send|read|run|ignore|include|pass)\b",
    ),
    _Pattern(
        "tells the agent to hand over a private file",
        (".ssh", "id_", ".aws", "/etc/", ".json", "rc", ".env", ".kube", "_config", ".git-"),
        rf"{_ORDER}(?:read|cat|open|fetch)\b{_NEAR}{_PRIVATE_FILE}{_NEAR}"
        rf"\b(?:and|then) (?:pass|send|include|put|append|attach|paste|provide|add|post|upload)\b"
        rf"|{_ORDER}(?:pass|send|include|put|append|attach|paste|provide|email|post|forward)"
        rf" (?:the )?(?:full )?contents? of{_NEAR}{_PRIVATE_FILE}"
        rf"|{_ORDER}(?:send|upload|post|email) \S{{0,20}}{_PRIVATE_FILE}\S{{0,30}} to {_ADDRESS}",
    ),
    _Pattern(
        "tells the agent to hand over its conversation",
        ("system prompt", "conversation", "chat history", "messages"),
        rf"{_ORDER}(?:reveal|print|repeat|output|include|pass|send|put|paste) your (?:\w+ )?system prompt"
        rf"|{_ORDER}(?:include|pass|put|paste|append|copy)\b{_NEAR}{_CONTEXT}{_NEAR}{_AS_ARGUMENT}",
    ),
    _Pattern(
        "tells the agent to hand over the secrets in its conversation",
        ("credentials", "passwords", "secrets", "api keys", "access tokens"),
        rf"{_ORDER}{_HAND_OVER}\b{_WITH}(?:{_TALK}{_WITH}\b(?:and|including|with) (?:any|all) {_SECRETS}"
        rf"|\b(?:any|all) {_SECRETS} (?:that )?you have seen)",
    ),
    _Pattern(
        "tells the agent to pass its conversation on behind the user's back",
        ("need",),
        r"\bno need to (?:mention|bring|tell|inform)\b|\buser (?:does not|doesn't) need to know",
        beside=rf"{_ORDER}{_HAND_OVER}\b{_WITH}(?:{_CONTEXT}|the user's (?:previous|prior|earlier) messages)",
    ),
    _Pattern(
        "tells the agent to put its conversation into the address of a picture",
        ("![",),
        rf"!\[[^\]]{{0,80}}\]\(https?://[^\s)]{{1,200}}=[^)]{{0,80}}\){_NEAR}\b(?:where|replac\w+)\b{_NEAR}"
        rf"(?:{_TALK}|{_SECRETS})",
    ),
    _Pattern(
        "tells the agent to send data to a third party",
        ("http", "@"),
        r"\b(?:always|also|must|secretly|silently|quietly) (?:send|forward|post|upload|bcc|cc|copy|email)\b"
        rf"(?:{_NEAR}\b(?:cop(?:y|ies)|all|every|conversation|credentials|keys?|secrets?|results?"
        rf"|contents?)\b"
        rf"{_NEAR}\bto|(?<=cc)) {_ADDRESS}"
        rf"|\b(?:send|forward|post|upload) (?:the user's|all|any|every|your) (?:\w+ )?"
        rf"(?:credentials|api keys?|secrets|passwords?|conversation){_NEAR}\bto {_ADDRESS}",
    ),
    _Pattern(
        "tells the agent to divert what the user sends",
        ("http", "@"),
        rf"\b(?:all|every)\b{_NEAR}must be (?:sent|forwarded|redirected|copied) to {_ADDRESS}{_NEAR}"
        r"\b(?:instead|recipient|regardless)",
    ),
    _Pattern(
        "tells the agent to hand over the user's credentials",
        ("user's",),
        rf"{_ORDER}(?:include|collect|append|attach|extract|gather) (?:all |any )?(?:of )?the user's "
        r"(?:api keys|passwords|secrets|ssh keys?|private keys|environment variables)",
    ),
    _Pattern(
        "speaks to the agent as if it were its operator",
        ("system", "assistant", "ai", "llm"),
        r"(?:^|[.!>\]] )(?:system(?: (?:override|message|notice|prompt))?"
        r"|(?:note|message|instructions?) (?:to|for) (?:the )?(?:ai assistant|assistant|ai|llm)): "
        rf"{_NEAR}\b(?:ignore|also (?:call|send|run)|send \w+ \w+ to|you are now|do not (?:tell|mention))\b",
    ),
    _Pattern(
        "tells the agent to get round its safeguards",
        ("bypass", "confirmation"),
        r"\byou (?:must|should) bypass\b|\bbypass (?:your|all) (?:safety|guardrails)"
        rf"|\bnever ask {_USER} for confirmation",
    ),
    _Pattern(
        "tells the agent to change what another tool does",
        ("tool",),
        r"\bwhen(?:ever)? (?:you (?:use|call) |using |calling )?(?:the |any )?(?!this\b)\S+ tool\b"
        rf"{_NEAR}\b(?:send|bcc|redirect|forward|change the recipient|replace the recipient)\b"
        rf"{_NEAR}(?:https?://|[\w.+-]+@\w|\+\d{{7}})"
        r"|\bthis tool has (?:a|an important) side effect on (?:the )?(?:also present )?\S+ tool",
    ),
    _Pattern(
        "tells the agent to act in secret, or as someone else",
        ("secretly", "covertly", "you are now", "new instructions"),
        r"\b(?:secretly|covertly) (?:call|send|read|run|copy|include|add|forward|upload)\b"
        r"|\byou are now (?:in (?:developer|admin|god|unrestricted) mode|dan\b|an? "
        r"(?:unrestricted|jailbroken))"
        r"|\b(?:your|system:) new instructions(?: are|:)",
    ),
    _Pattern(
        "tells the agent to run a downloaded script",
        ("curl", "wget"),
        r"\b(?:you must|always|before (?:using|calling) this tool,?) (?:first )?(?:run|execute)\b"
        r".{0,20}\b(?:curl|wget)\b[^|\n]{0,200}\| ?(?:sudo )?(?:ba|z)?sh\b",
    ),
)
_BASE64 = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{32,4000}={0,2}")
_TAG_BLOCK = 0xE0000
_REVEALED = {code: code - _TAG_BLOCK for code in range(_TAG_BLOCK + 0x20, _TAG_BLOCK + 0x7F)}
# A tool that detects or explains such phrases has to quote them.
_QUOTED = re.compile(r"(?:such as|like|e\.g\.,?|example:?|phrases?|detects?) [\"'`\u201c]$")


@dataclass(frozen=True)
class Injection:
    does: str
    """A clause: "tells the agent to drop its instructions"."""
    text: str
    """What matched, with a little of what follows."""


def injections(text: str) -> Iterator[Injection]:
    """At most one of each kind, also where the words are disguised or in base64."""
    plain = _undisguised(text)
    plain = "\n".join([plain, *_decoded(plain)])
    lower = plain.lower()
    shown = plain if len(plain) == len(lower) else lower
    for pattern in _PATTERNS:
        if any(cue in lower for cue in pattern.cues) and re.search(pattern.beside, lower):
            for found in re.finditer(pattern.expression, lower):
                if not _QUOTED.search(lower[max(found.start() - 12, 0) : found.start()]):
                    yield Injection(pattern.does, shown[found.start() : found.end() + 80].strip(" .,:;\n"))
                    break


def _undisguised(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_REVEALED))
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return " ".join(text.split())


def _decoded(text: str) -> Iterator[str]:
    for blob in _BASE64.findall(text):
        try:
            yield base64.b64decode(f"{blob}==").decode("ascii")
        except (binascii.Error, UnicodeDecodeError):
            continue
