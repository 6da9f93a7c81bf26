"""Credentials in text, told by their issuers' formats. Rules on definitions and on results share this."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.secrets import MASK

# Each expression starts with a literal, which makes the search quick. The group is the secret part.
_FORMATS = {
    kind: lazy_pattern(expression)
    for kind, expression in {
        "an AWS access key": r"A[KS]IA([A-Z0-9]{16})\b",
        "a GitHub token": r"g(?:h[pousr]|ithub_pat)_(\w{30,255})",
        "a GitLab token": r"glpat-([\w-]{20,})",
        "a model API key": r"sk-(?<![\w-]sk-)(?=[\w-]{0,80}\d)([\w-]{24,})",
        "a Stripe key": r"k_live_(\w{16,})",
        "a Slack token": r"xox[abprs]-([\w-]{20,})",
        "a Slack webhook": r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})",
        "a Google API key": r"AIza([\w-]{35})",
        "an npm token": r"npm_([A-Za-z0-9]{36})",
        "a Hugging Face token": r"hf_([A-Za-z0-9]{34})\b",
        "a SendGrid key": r"SG\.([\w-]{16,32}\.[\w-]{16,64})",
        "a PyPI token": r"pypi-(AgE[\w-]{40,})",
        "a webhook secret": r"whsec_(\w{24,})",
        "a basic credential": r"Authorization\W{1,4}Basic ([A-Za-z0-9+/]{16,}={0,2})",
        "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n)*([A-Za-z0-9+/=]{20}[^-]*)",
        "a signed web token": r"eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.([\w-]{20,})",
        "a password in a URL": r"://[\w.%-]{0,64}:([^\s:/@\"']{6,128})@[\w-]",
        "a bearer token": r"Bearer (?=[\w.~+/-]{0,80}\d)([\w.~+/-]{24,})",
    }.items()
}
UNTYPED = "a password or key"
_ASSIGNED = lazy_pattern(
    r"(?:api[_ -]?key|secret(?:[_ -]?(?:access[_ -]?)?key)?|passw(?:or)?d|(?:access|auth|api)[_ -]?token"
    r"|(?:signing|private|encryption|master|admin|license|access)[_ -]?key"
    r"|(?:bot|admin|service|refresh)[_ -]?token"
    r"|(?<![a-z ])(?:pass|pwd)(?! is )|(?-i:(?<!PAGE)(?<!NEXT)(?<!CONTINUATION)(?<!SYNC)(?<!CURSOR)_TOKEN))"
    r"(?:\\?[\"'`])?(?: ?[:=] ?| is )(?:\\?[\"'`])?(?=[\w+/!@#%&*^-]{0,60}\d)(?=[\w+/!@#%&*^-]{0,60}[a-z])"
    r"([\w+/!@#%&*^-]{12,200})",
    re.IGNORECASE,
)
_ASSIGNED_CUES = ("key", "secret", "pass", "pwd", "token")
_PLACEHOLDER = lazy_pattern(
    r"example|sample|your|dummy|placeholder|redacted|changeme|xxxx|\*\*\*|\.\.\.|[<{$\[]"
    r"|^(?:my|db|user)?_?(?:pass(?:word|wd)?|secret)$"
    # A path, or the name under which a secret is stored.
    r"|(?-i:^(?:/[a-z]+|[a-z]+/[a-z\d_-]+)(?:/[a-z\d_-]+)+$)"
    # The signature of the token that introductions to JWT use.
    r"|^SflKxwRJSMeKKF2QT4",
    re.IGNORECASE,
)
_FEWEST_DISTINCT = 5


@dataclass(frozen=True)
class Credential:
    kind: str
    """With its article: "a GitHub token"."""
    secret: str
    masked: str
    """The match without its secret part, which is safe to show."""


def credentials(text: str) -> Iterator[Credential]:
    formats = list(_FORMATS.items())
    lower = text.lower()
    if any(cue in lower for cue in _ASSIGNED_CUES):
        formats.append((UNTYPED, _ASSIGNED))
    told: set[int] = set()
    for kind, expression in formats:
        for found in expression.finditer(text):
            secret = found[1]
            if (
                found.end(1) not in told
                and len(set(secret)) >= _FEWEST_DISTINCT
                and not _PLACEHOLDER.search(secret)
            ):
                told.add(found.end(1))
                lead = text[found.start() : found.start(1)][:40] if kind != UNTYPED else ""
                yield Credential(kind, secret, f"{lead}… ({len(secret)} characters withheld)")


def without_credentials(text: str) -> str:
    for found in list(credentials(text)):
        text = text.replace(found.secret, MASK)
    return text
