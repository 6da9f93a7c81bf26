"""Which values are secret, where in a text they are, and their removal from it.

A secret may also be an ordinary word of the project, as with `PGPASSWORD=postgres`. Masking that word
would hide nothing, and would rename tasks and tools. So `Redactor` is told what is public, and there
it masks the word only where it stands as a credential.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import unquote

from mcpbr_action.util.spellings import SHORTEST_PIECE, Escapable, spellings
from mcpbr_action.util.text import map_text

MASK = "[redacted]"
# Masking anything shorter would shred ordinary text, and protect little.
SHORTEST_SECRET = 6
_LONGEST_WORDS = 32

_OURS = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN"
    r"|(GITHUB|GH)_(ENTERPRISE_)?TOKEN|ACTIONS_.*TOKEN|INPUT_.*(KEY|TOKEN)"
    # Whatever `provider` says, since a pull request can change that.
    r"|AWS_(BEARER_TOKEN_BEDROCK|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)|CLOUDSDK_AUTH_ACCESS_TOKEN"
    r"|OPENAI_((COMPATIBLE_)?API_KEY|ADMIN_KEY|CUSTOM_HEADERS)|GEMINI_API_KEY"
    r"|MCPBR_((SLACK|DISCORD)_WEBHOOK|SMTP_PASSWORD)"
)
_MODEL_ADDRESS = re.compile(r"(INPUT_)?(ANTHROPIC|OPENAI|GEMINI)_\w*BASE_URL")
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth(?!or(?!i))|credential|cookie|webhook", re.IGNORECASE)
_HARMLESS_VALUE = re.compile(r"[A-Za-z]{1,12}|[\d.]{1,8}|/[\w./-]*")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_AFTER_SCHEME = re.compile(r"""(?i)\b(?:bearer|basic|token) ([^\s"]+)""")
_ASSIGNMENT = re.compile(r"""\b(\w+)(?:=|": *")([^\s&;"]+)""")
# What stands where `clip`, `one_line` or a sandbox has shortened something.
_CUT = re.compile(r"(…|\n\[[\d,]+ (?:characters|bytes) cut\]\n)")
_SIGNS_OF_A_CUT = ("…", " cut]")
_WORD = r"(?:(?:[A-Za-z][a-z]*|[A-Z]+)\d{0,4}|\d{1,6})"
_WORDS = re.compile(rf"{_WORD}(?:[-_. ]{_WORD})*")
_BEFORE_A_CREDENTIAL = re.compile(
    r"""(?:(?:pass(?:w(?:or)?d)?|pwd|secret|token|(?:api|_|-)key)[\\"']* ?(?:[:=]|is ) ?[\\"']*"""
    r"|://[^/\s:@]*:|\bbearer |--(?:password|token) )\Z",
    re.IGNORECASE,
)

Value = TypeVar("Value")


def held_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables with the model's, the workflow's and the alerts' credentials, which no server may get."""
    return {
        name: value
        for name, value in environ.items()
        if _OURS.fullmatch(name) or (_MODEL_ADDRESS.fullmatch(name) and _URL_PASSWORD.search(value))
    }


def has_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def may_be_secret(name: str, value: str) -> bool:
    """Everything from the environment is secret, except plain words, small numbers and paths."""
    return has_secret_name(name) or not _HARMLESS_VALUE.fullmatch(value)


def credentials_in(text: str) -> list[str]:
    """What a program would pick out of an address, a header, a connection string or JSON."""
    named = [value for name, value in _ASSIGNMENT.findall(text) if has_secret_name(name)]
    found = [*_URL_PASSWORD.findall(text), *_AFTER_SCHEME.findall(text), *named]
    return [form for each in found for form in (each, unquote(each)) if may_be_secret("", form)]


def is_made_of_words(value: str) -> bool:
    """Like `postgres`, `admin123` or `shop_db`, and unlike a key: a text may hold it by coincidence."""
    return len(value) <= _LONGEST_WORDS and _WORDS.fullmatch(value) is not None


class _Form(Escapable):
    """One spelling of a secret, and how much of it is public."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.words = is_made_of_words(text)
        self.public = False
        self.public_as_a_credential = False

    def compare_with(self, public: str) -> None:
        for span in self.spans(public):
            self.public = True
            self.public_as_a_credential |= _stands_as_a_credential(public, *span)

    def secret_spans(self, text: str, in_prose: bool) -> list[tuple[int, int]]:
        spans = [] if self.public_as_a_credential else self.spans(text)
        if self.public or (in_prose and self.words and self.text.isalpha()):
            return [span for span in spans if _stands_as_a_credential(text, *span)]
        return spans


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: dict[str, _Form] = {}
        self._signs = frozenset(_SIGNS_OF_A_CUT)
        """A text with none of these holds no secret."""
        self._public: set[str] = set()
        self._public_words: set[str] = set()
        self.named: dict[str, str] = {}
        """The server's own secrets, by names that a recording can store in their place."""
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        parts = {part for secret in secrets for part in _parts(secret)}
        texts = {text for part in parts for text in spellings(part)}
        # A tool that is given a key may repeat it in another case.
        texts |= {
            case(part) for part in parts if not is_made_of_words(part) for case in (str.lower, str.upper)
        }
        self._add_forms(texts)

    def _add_forms(self, texts: set[str]) -> None:
        added = {text: _Form(text) for text in texts - self._forms.keys()}
        _compare(added.values(), self._public)
        _compare((form for form in added.values() if form.words), self._public_words)
        # New ones, since other threads may be reading the old.
        self._signs |= {form.plain for form in added.values()}
        self._forms = self._forms | added

    def add_named(self, secrets: Mapping[str, str]) -> None:
        self.add(secrets.values())
        for name, secret in secrets.items():
            for index, part in enumerate(_parts(secret)):
                self.named.setdefault(f"{name}/{index}" if index else name, part)

    def absorb(self, other: "Redactor") -> None:
        """Take in the secrets of a second config, such as the base's."""
        self.spare(other._public)
        self.spare_words(other._public_words)
        self._add_forms(set(other._forms))
        self.named = other.named | self.named

    def spare(self, texts: Iterable[str]) -> None:
        """These are public and must never change, such as ids and prompts."""
        added = set(texts) - self._public
        self._public |= added
        _compare(self._forms.values(), added)

    def spare_words(self, texts: Iterable[str]) -> None:
        """The words in these are public. A key in one of them is there by accident, and stays masked."""
        added = set(texts) - self._public_words
        self._public_words |= added
        _compare((form for form in self._forms.values() if form.words), added)

    def spare_names(self, tools: Iterable[Mapping[str, Any]]) -> None:
        """What callers of these tools must write: their names, their parameters and their allowed values."""
        self.spare_words(name for tool in tools for name in (str(tool.get("name")), *_names_in(tool)))

    @property
    def has_secrets(self) -> bool:
        return bool(self._forms)

    def __call__(self, value: Value) -> Value:
        """`value` without secrets: text, or JSON data with text inside."""
        return self.replace(value, lambda secret: MASK)

    def finds(self, value: object) -> bool:
        """Whether it holds a secret that cannot be a coincidence."""
        # Letters and digits are the same in a `repr`, and one look at that is far quicker than a walk.
        return (
            self._may_hold_one(repr(value))
            and self.replace(value, lambda secret: MASK, in_prose=True) != value
        )

    def replace(self, value: Value, mask: Callable[[str], str], *, in_prose: bool = False) -> Value:
        """`value` with a `mask` for each secret. `in_prose`, a plain word counts only as a credential."""

        def scrub(text: str) -> str:
            if len(text) < SHORTEST_SECRET or not self._may_hold_one(text):
                return text
            pieces, done = [], 0
            for start, end in self._spans(text, in_prose):
                pieces += [text[done:start], mask(text[start:end])]
                done = end
            return "".join([*pieces, text[done:]])

        return cast(Value, map_text(value, scrub)) if self._forms else value

    def _may_hold_one(self, text: str) -> bool:
        return any(map(text.__contains__, self._signs))

    def _spans(self, text: str, in_prose: bool) -> list[tuple[int, int]]:
        """In order. Secrets that overlap make one span, so that no part of either is left."""
        forms = self._forms.values()
        spans = [span for form in forms if form.plain in text for span in form.secret_spans(text, in_prose)]
        if any(sign in text for sign in _SIGNS_OF_A_CUT):
            spans += _ends_left_by_cuts(text, [form.text for form in forms if not form.public])
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return merged


def _parts(secret: str) -> list[str]:
    secret = secret.strip()
    # A patch or a log puts something before each line of a key.
    lines = [line for line in map(str.strip, secret.splitlines()) if len(line) >= 2 * SHORTEST_PIECE]
    parts = dict.fromkeys([secret, *lines, *credentials_in(secret)])
    return [part for part in parts if len(part) >= SHORTEST_SECRET]


def _compare(forms: Iterable[_Form], public: Iterable[str]) -> None:
    # A copy, since another thread may be adding to it.
    texts = list(public)
    for form in forms:
        for text in texts:
            form.compare_with(text)


def _stands_as_a_credential(text: str, start: int, end: int) -> bool:
    whole = not text[end : end + 1].isalnum()
    return whole and _BEFORE_A_CREDENTIAL.search(text, max(start - 100, 0), start) is not None


def _names_in(definition: object) -> Iterator[str]:
    # With no recursion, as a server may nest a schema to any depth.
    left = [definition]
    while left:
        if isinstance(node := left.pop(), dict):
            choices = node["enum"] if isinstance(node.get("enum"), list) else [node.get("const")]
            yield from (name for name in (*node, *choices, node.get("pattern")) if isinstance(name, str))
            left += node.values()
        elif isinstance(node, list):
            left += node


def _ends_left_by_cuts(text: str, secrets: list[str]) -> Iterator[tuple[int, int]]:
    for cut in _CUT.finditer(text):
        start, end = cut.span()
        for secret in secrets:
            if kept := _overlap(text[max(start - len(secret), 0) : start], secret):
                yield start - kept, start
            if kept := _overlap(secret, text[end : end + len(secret)]):
                yield end, end + kept


def _overlap(first: str, second: str) -> int:
    """The length of the longest piece that ends `first` and begins `second`, or 0."""
    if len(second) < SHORTEST_PIECE:
        return 0
    start = max(len(first) - len(second), 0)
    while (start := first.find(second[:SHORTEST_PIECE], start)) >= 0:
        if second.startswith(first[start:]):
            return len(first) - start
        start += 1
    return 0
