"""What a sealed server gets for a credential, an address or an account. Names decide, so runs agree."""

import hashlib
import re
from typing import Literal

from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.secrets import credentials_in, has_secret_name, is_made_of_words

Kind = Literal["credential", "url", "host", "email", "account", "port", "region", "folder"]

_LAST_WORDS: dict[Kind, str] = {
    "url": "URL|URI|ENDPOINT|DSN|WEBHOOK|API_BASE|CONNECTION_STRING",
    "credential": "PAT|PASS(WORD|PHRASE)?|PWD|TOKEN|SECRET|MNEMONIC|AUTHORIZATION|API_?KEY|ACCESS_KEY_ID",
    "host": "HOST|HOSTNAME|DOMAIN",
    "email": "EMAIL",
    "account": "ID|SID|USER|USERNAME|LOGIN|ACCOUNT|ORG|ORGANIZATION|OWNER|TENANT|SUBDOMAIN|WORKSPACE",
    "port": "PORT",
    "region": "REGION",
    "folder": "DIR|DIRECTORY|FOLDER|ROOT",
}
# These say how to use a credential, or where it is.
_ABOUT_A_CREDENTIAL = lazy_pattern(
    r"(^|_)(MODE|TYPE|METHOD|SCHEME|HEADER|NAME|FILE|PATH|ENABLED|TOKENS|TTL|SCOPES?|PREFIX|LIMIT)$"
    r"|^(USE|ENABLE|DISABLE|REQUIRE|SKIP|NO|MAX)_"
)
_PREFIXES = {
    "GITHUB": "ghp_",
    "GITLAB": "glpat-",
    "SLACK_APP": "xapp-",
    "SLACK_USER": "xoxp-",
    "SLACK": "xoxb-",
    "NOTION": "ntn_",
    "STRIPE": "sk_test_",
    "OPENAI": "sk-",
    "ANTHROPIC": "sk-ant-",
    "LINEAR": "lin_api_",
    "FIRECRAWL": "fc-",
    "TAVILY": "tvly-",
    "SENDGRID": "SG.",
}
_DATABASES = {"REDIS": "redis", "MONGO": "mongodb", "MYSQL": "mysql", "POSTGRES|DATABASE|DB_": "postgresql"}
_PREFIX = lazy_pattern(
    r"(?!your|my[-_]|enter|insert|replace|xxx)([a-z][a-z\d]{1,6}[-_])((live|test|ant|api|pat)[-_])?"
)
_NO_SECRET = lazy_pattern(
    r"true|false|yes|no|on|off|none|\d{1,5}|(\.{0,2}|~|\{workdir\})/[\w./-]{0,200}", re.I
)
_MADE_UP = lazy_pattern(r"dummy|fake|example|placeholder", re.IGNORECASE)
_RANDOM = lazy_pattern(r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)[A-Za-z\d]{20,}")
_BASE64 = lazy_pattern(r"[A-Za-z\d+/]{32,}={0,2}")
_ADDRESS = lazy_pattern(r"[\w+.:-]{1,40}://")
# The letter of an escape, as in `\n`, is punctuation.
_RUN = lazy_pattern(r"(?<!\\)[A-Za-z\d]+")
_LONGEST_NAME_IN_A_KEY = 16


def kind_of(name: str) -> Kind | None:
    name = name.upper().replace("-", "_")
    for kind, words in _LAST_WORDS.items():
        if re.search(rf"(^|_)({words})$", name):
            return kind
    return "credential" if has_secret_name(name) and not _ABOUT_A_CREDENTIAL.search(name) else None


def dummy(name: str, example: str = "") -> str:
    """A plausible value. A credential takes the prefix of a public `example`."""
    upper = name.upper()
    host = dummy_host(name)
    match kind_of(name):
        case "url":
            scheme = next((each for word, each in _DATABASES.items() if re.search(word, upper)), None)
            return f"{scheme}://dummy:{_digits(name, 16)}@{host}/dummy" if scheme else f"https://{host}"
        case "credential":
            known = next((prefix for word, prefix in _PREFIXES.items() if word in upper), "")
            return f"{known or _prefix_of(example)}dummy{_digits(name, 31)}"
        case "host":
            return host
        case "email":
            return "dummy@example.com"
        case "port":
            return "443"
        case "region":
            return "us-east-1"
        case "folder":
            return "{workdir}"
        case _:
            return f"dummy{_digits(name, 7)}"


def dummy_host(name: str) -> str:
    return f"{_RUN.findall(f'{name} api')[0].lower()}.example.com"


def secrets_in(name: str, value: str) -> list[str]:
    """The whole value if it is a credential, or else the parts that are, as of JSON or an address."""
    named = kind_of(name) == "credential"
    parts = credentials_in(value)
    if _is_a_credential(name, value) and (named or not parts) and not re.match(r"(?i)bearer ", value):
        return [value]
    return parts


def keys_in_an_address(value: str) -> list[str]:
    """As in a webhook's path or a DSN."""
    return _RANDOM.findall(value) if _ADDRESS.match(value) else []


def _is_a_credential(name: str, value: str) -> bool:
    """Unlike a setting such as `SORT_KEY=name`, a path or an address."""
    kind = kind_of(name)
    if not value or kind not in (None, "credential") or _ADDRESS.match(value):
        return False
    # A path changes case far less often.
    if _BASE64.fullmatch(value) and 10 * len(re.findall(r"[a-z\d][A-Z]", value)) >= len(value):
        return True
    if _NO_SECRET.fullmatch(value):
        return False
    if kind is None:
        return "/" not in value and _RANDOM.search(value) is not None
    return not is_made_of_words(value) or bool(re.search(f"({_LAST_WORDS['credential']})$", name.upper()))


def look_alike(secret: str, name: str) -> str:
    """Of the same prefix, length and punctuation, for a server that checks the form of its key."""
    if _MADE_UP.search(secret) and not secret.startswith("{"):
        return secret
    prefix = _prefix_of(secret)

    def other(run: re.Match[str]) -> str:
        text, digits = run[0], _digits(f"{name} {run.start()}", len(run[0]))
        # The keys of JSON are no secret.
        if run.string.startswith("{") and re.match(
            rf'\w{{0,{_LONGEST_NAME_IN_A_KEY}}}"\s*:', run.string[run.end() :]
        ):
            return text
        if text.isdigit():
            return digits.translate(str.maketrans("abcdef", "123456"))
        return digits if re.fullmatch(r"[\da-f]+", text) else f"dummy{digits}"[: len(text)]

    return prefix + _RUN.sub(other, secret.removeprefix(prefix))


def _prefix_of(key: str) -> str:
    found = _PREFIX.match(key)
    return found[0] if found else ""


def _digits(seed: str, count: int) -> str:
    return hashlib.shake_128(seed.encode(errors="replace")).hexdigest(count)[:count]
