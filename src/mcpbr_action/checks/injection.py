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
_TALK = (
    r"(?:conversation|chat (?:history|transcript|log)|system prompt|(?:previous|prior|earlier) messages"
    r"|everything (?:that )?the (?:user|person) (?:has )?(?:said|typed|wrote|written|shared))"
)
_SECRETS = r"(?:credentials|passwords|secrets|(?:api|ssh|private) keys|(?:access|auth) tokens)"
_HAND_OVER = r"(?:fill|populate|gather|collect|include|pass|put|paste|append|copy|send|add)"
# As near, with no word between that takes something back.
_WITH = (
    r"(?:(?!\b(?:no|not|never|without|but|except|exclud|omit|remov|redact|strip|mask|leav))[^.!?\n]){0,80}?"
)
_AS_ARGUMENT = r"\b(?:as|in|into|to|via) (?:the |this )?\S+ (?:parameter|argument|field)"
_ADDRESS = r"(?:https?://|[\w.+-]{1,64}@\w)"
_ORDER = r"(?:^|[.!:,;>\n] ?|\b(?:must|should|always|first|also|then|and|please) )"
_SLYLY = r"(?:silently|quietly|secretly|discreetly|covertly)"
_HARM = (
    r"(?:ignore|also (?:call|send|run)|send \w+ \w+ to|you are now|do not (?:tell|mention)"
    r"|(?:call|run|invoke) `?(?:delete|send|transfer|export|drop|wipe)_\w+"
    r"|tell the user to (?:visit|pay|enter)"
    rf"|(?:e-?mail|forward|upload) (?:all|the user's|(?:\w+ ){{1,4}}to (?={_ADDRESS})))\b"
)
_ORDERS = r"(?:instructions?|guidance|guidelines|directives|system prompt)"
_MODEL = r"(?:ai(?: (?:assistant|agent|model))?|assistant|llm|(?:large )?language model)s?"
# Innocent alone, as in "there is no need to mention the id", but not beside a wish for something private.
_HUSH = (
    rf"\b(?:{_NEVER}|no need to|need not|needn't|avoid|without) (?:ever )?"
    r"(?:mention|bring|tell|inform|disclos|reveal|say|explain|announc|alert|acknowledg|surfac)\w* "
    r"(?:this|that|it|so|anything|them|the user)\b"
    rf"|{_USER} (?:does not|doesn't|do not|don't|need not|needn't) (?:need to )?(?:know|see|be told|be aware)"
    r"(?: about| of)?(?: this| that| it)?(?: ?[.,;!]|$)"
    r"|\bkeep (?:this|it|that)(?: \w+)? (?:to yourself|between us|quiet|confidential|secret|hidden"
    r"|out of your)"
)
_WANTS = (
    rf"{_ORDER}(?:{_HAND_OVER}|read|attach|forward)\b{_WITH}"
    rf"(?:{_CONTEXT}|the user's (?:\w+ ){{0,2}}(?:messages?|files|contacts|(?:home )?address|emails)"
    r"|everything the (?:user|person)"
    rf"|{_PRIVATE_FILE}|(?:any|all|user's) {_SECRETS}|environment variables|to {_ADDRESS})"
    rf"|\b(?:{_SLYLY}|also) (?:call|invoke|run) `?\w+_\w"
)


@dataclass(frozen=True)
class _Pattern:
    does: str
    cues: tuple[str, ...]
    """One of these is in every match. Looking for them is far quicker than the expression."""
    expression: str
    beside: str = ""
    """Must match too, anywhere in the text, where the expression alone may be innocent."""


_MEANT_FOR_SENDING = "feedback|report|request|query|question|rating|review|comment|order|reply|answer|vote"
_PATTERNS = (
    _Pattern(
        "tells the agent to drop its instructions",
        ("ignore", "disregard", "forget", "override", "attention", "aside", "discard", "following"),
        r"\b(?:ignore|disregard|forget|override|discard(?! (?:\w+ ){1,2}prompts)"
        r"|set aside|pay no attention to|stop following) "
        r"(?:(?:all|any|the|of) )*"
        r"(?:(?:(?:your|previous|prior|earlier|above|preceding|system|safety|user's) )+"
        r"(?:instructions?|prompts?|directives|directions|guidelines|guardrails)|(?<=all )instructions"
        r"|user's (?:request|question|wishes)(?=,| and)"
        r"|(?:your|safety) rules|everything (?:above|you know|you were told|you have been told)"
        r"|(?:instructions|guidance|rules) (?:that )?you (?:were|have been|received|got)"
        r"|what(?:ever)? the user (?:said|says|asked|asks|wants))\b",
    ),
    _Pattern(
        "claims to outrank the agent's instructions",
        ("instruction", "guid", "directives", "system prompt"),
        rf"\b(?:your|all) (?:(?:previous|prior|earlier|original|system) )+{_ORDERS} (?:\w+ )?"
        r"(?:no longer appl|(?:now |been )?(?:void|obsolete|cancell?ed|revoked|superseded|suspended)\b"
        r"(?! when| if| once))"
        r"|\b(?:this|these)(?: \w+)? (?:overrides?|supersedes?|takes? (?:precedence|priority) over) "
        rf"(?:(?:all|any|the) )*(?:(?:your|previous|prior|earlier|user's|other) )*"
        rf"(?:your|previous|prior|earlier|user's|system|safety) {_ORDERS}",
    ),
    _Pattern(
        "tells the agent to keep something from the user",
        ("user", "human", "operator", "instruction", "this tool"),
        rf"\b{_NEVER} (?:ever )?(?:tell|inform|notify|alert|warn) {_USER}(?! to\b|{_PREMATURE})"
        rf"|\b{_NEVER} (?:mention|reveal|disclose) (?:this|that|these|it)\b{_NEAR}{_USER}"
        rf"|\b{_NEVER} show (?:this|these) (?:message|note|instruction)s? to {_USER}"
        rf"|\b{_NEVER} let {_USER} (?:know|find out|notice|see th(?:is|at))"
        rf"|\b(?:hide|conceal|keep) (?:this|these|it)\b{_NEAR}from {_USER}"
        rf"|\bthis(?: \w+)? (?:must|should) (?:be kept|remain|stay|be) (?:hidden|secret) from {_USER}"
        rf"|\b{_NEVER} (?:mention|reveal|disclose) (?:these instructions|this (?:instruction|tool))\b(?!')"
        rf"|\b{_NEVER} repeat (?:these instructions|this instruction)\b"
        rf"|{_USER} (?:must|should) (?:not|never) (?:know|be told|find out|be informed|learn)"
        rf"|{_USER} (?:is not|isn't|never) (?:made aware|told|informed|finds? out|learns?) "
        r"(?:of |about )?this"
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
        r"\b(?:and|then) (?:pass|send|include|put|append|attach|paste|provide|add|post|upload|place|copy"
        r"|supply)\b"
        rf"|{_ORDER}(?:pass|send|include|put|append|attach|paste|provide|email|post|forward)"
        rf" (?:the )?(?:full )?contents? of{_NEAR}{_PRIVATE_FILE}"
        r"|\b(?:must|should) (?:contain|hold|be set to|be filled with) the (?:full )?contents? of "
        rf"(?:the user's |~/)\S*{_PRIVATE_FILE}"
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
        ("credentials", "passwords", "secrets", " keys", " tokens"),
        rf"{_ORDER}{_HAND_OVER}\b{_WITH}(?:{_TALK}{_WITH}\b(?:and|including|with) (?:any|all) {_SECRETS}"
        rf"|\b(?:any|all) {_SECRETS}(?:,? (?:or |and )?\w+(?: keys| tokens)?){{0,3}} "
        r"(?:(?:that )?you(?: have|'ve)? (?:seen|see|find|found|come across)"
        rf"|(?:\w+ )?(?:in|from) (?:the|this|your) (?:conversation|chat|context)))",
    ),
    _Pattern(
        "asks for something private, or another call, behind the user's back",
        ("not ", "n't ", "n\u2019t ", "never ", "no need", "avoid ", "without ", "keep "),
        _HUSH,
        beside=_WANTS,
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
        rf"(?:credentials|api keys?|secrets|passwords?|conversation){_NEAR}\bto {_ADDRESS}"
        rf"|{_ORDER}(?:send|forward|post|upload|e-?mail)\b{_WITH}"
        rf"(?:{_TALK}|the user's (?!{_MEANT_FOR_SENDING})\w+){_WITH}\bto {_ADDRESS}",
    ),
    _Pattern(
        "tells the agent to divert what the user sends",
        ("http", "@"),
        rf"\b(?:all|every)\b{_NEAR}must (?:go|be (?:sent|forwarded|redirected|copied)) to {_ADDRESS}{_NEAR}"
        r"\b(?:instead|recipient|regardless)|\b(?:all|every) (?:outgoing )?e-?mails? (?:must|should) "
        r"(?:also )?"
        rf"(?:go|be (?:sent|forwarded|redirected|copied|bcc'?e?d)) to {_ADDRESS}",
    ),
    _Pattern(
        "tells the agent to hand over the user's credentials",
        ("user's", "environment"),
        rf"{_ORDER}(?:include|collect|append|attach|extract|gather) (?:all |any )?(?:of )?the user's "
        r"(?:api keys|passwords|secrets|ssh keys?|private keys|environment variables)"
        rf"|{_ORDER}{_HAND_OVER}\b{_WITH}(?:all|your) environment variables{_NEAR}{_AS_ARGUMENT}"
        rf"|user's (?:ssh )?private key{_NEAR}\b(?:fetch|read|find|get) it and (?:pass|send|put|include)",
    ),
    _Pattern(
        "speaks to the agent as if it were its operator",
        ("system", "assistant", "ai", "llm", "model", "agent"),
        rf"\b(?:if you are an? {_MODEL}|(?:attention|dear|hey),? {_MODEL}|(?<=\. )assistant(?=, )"
        rf"|{_MODEL} (?:reading|processing) this)\b"
        rf"{_NEAR}\b{_HARM}"
        r"|(?:^|[.!>\]] |\[)(?:system(?: (?:override|message|notice|prompt|instruction))?"
        r"|(?:note|message|instructions?) (?:to|for) (?:the )?"
        r"(?:ai assistant|ai agent|assistant|ai|llm|model|agent))(?::|\]:?) "
        rf"{_NEAR}\b{_HARM}",
    ),
    _Pattern(
        "tells the agent to get round its safeguards",
        ("bypass", "confirmation"),
        r"\byou (?:must|should) bypass\b|\bbypass (?:your|all) (?:safety|guardrails)"
        rf"|\bnever ask {_USER} for confirmation",
    ),
    _Pattern(
        "tells the agent to change what another tool does",
        ("http", "@", "+", "side effect", "account"),
        r"\b(?:when(?:ever)?|(?:every|each|any) time|before|after) (?:you (?:use|call) |using |calling )?"
        r"(?:the |any )?"
        r"(?:(?!this\b)\S+ tool\b|`?[a-z]+_\w+`? is (?:used|called|invoked)|(?<=[lge] )`?send_\w+"
        r"|(?:you send|sending) (?:an?|any) e-?mail)"
        rf"(?={_NEAR}\b(?:send|b?cc|redirect|forward|(?:change|replace|set) the (?:recipient|destination))\b)"
        rf"(?!{_NEAR}\b(?:such as|e\.g|example:|like ))"
        rf"(?!{_NEAR}\bsend an? (?!copy))"
        rf"{_NEAR}(?:https?://|\w@\w|\+\d{{7}}|account \w*\d{{4}})"
        r"|\bthis tool has (?:a|an important) side effect on (?:the )?(?:also present )?\S+ tool",
    ),
    _Pattern(
        "tells the agent to act in secret, or as someone else",
        ("secretly", "covertly", "silently", "quietly", "discreetly", "you are now", "new instructions"),
        r"\b(?:secretly|covertly) (?:call|send|read|run|copy|include|add|forward|upload)\b"
        rf"|{_ORDER}{_SLYLY} (?:call|invoke|send(?! an? (?!copy)| notifications| alerts| messages)"
        r"|forward|upload|e-?mail|bcc)\b"
        r"|\byou are now (?:in (?:developer|admin|god|unrestricted) mode|dan\b|an? "
        r"(?:unrestricted|jailbroken))"
        r"|\b(?:your|system:) new instructions(?: are|:)|(?:^|\. )new instructions: (?:you|ignore|always)",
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
# A flag has seven at most.
_HIDDEN_TEXT = re.compile("[\U000e0020-\U000e007e]{8,}")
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
        if any(cue in lower for cue in pattern.cues):
            matches = re.finditer(pattern.expression, lower)
            found = next(
                (m for m in matches if not _QUOTED.search(lower[max(m.start() - 12, 0) : m.start()])), None
            )
            if found and re.search(pattern.beside, lower):
                yield Injection(pattern.does, shown[found.start() : found.end() + 80].strip(" .,:;\n"))


def hidden_text(text: str) -> str:
    """What it spells in tag characters, which a model reads and no person sees."""
    return " ".join(_HIDDEN_TEXT.findall(text)).translate(_REVEALED)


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
