"""The credentials in HTTP traffic that nobody has named: they are known by their field or by their form."""

import base64
import re
from collections.abc import Callable, Mapping

from mcpbr_action.util.secrets import MASK, has_secret_name, is_made_of_words

# A name is read in lower case, with no punctuation.
_ALWAYS = re.compile(
    r".*(?:(?:access|refresh|auth|bearer|session|security|api|oauth|private|bot|user|csrf|xsrf)token"
    r"|secret|secretkey|secretaccesskey|password|passwd|passphrase|apikey|privatekey|accesskeyid|assertion"
    r"|authorization|cookie)|idtoken|subjecttoken|codeverifier|pwd|jwt|x(?:amz|goog)(?:signature|credential)"
    r"|oauth(?:signature|consumerkey)"
)
# These also name an issue's key, a currency and a function's signature.
_IF_RANDOM = re.compile(r"key|auth|sig|signature|hmac|credentials?|session|sessionid|sid|appid|code")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%.~\\-]{20,}", re.ASCII)
_TOKEN = re.compile(r"(?=.*\d|.*[a-z][A-Z])(?=.*[A-Za-z])(?!0x)[\w+/=%.~:|\\-]{16,}", re.ASCII)
# These name a page, a record or a coin. Any other is a credential, as GitHub's `temp_clone_token` is.
_NOT_A_TOKEN = re.compile(
    r"(?:^|_)(?:pag[a-z]+|cursor|continu[a-z]+|next|prev[a-z]*|sync|delta|skip|resume|scroll|offset|start|end"
    r"|forward|backward|version|change|lock|request|idempoten[a-z]+|file|node|obj|folder|parent|wiki|block"
    r"|image|doc|document|[a-z]*sheet|base|quote|from|to|input|output|buy|sell)_?token$"
)
_A_KEY = re.compile(
    r"(?:access|account|admin|app|application|auth|client|consumer|encryption|licen[cs]e|master|service|shared"
    r"|signing|stream|subscription|webhook|write)_?key$"
)
_OF_A_RECORD = ("key", "code", "sid", "appid", "session", "sessionid")
"""In JSON these are far more often ids, which the agent has to hand back."""
_NO_VALUE = re.compile(r"|true|false|null|\[redacted\]|%5Bredacted%5D", re.IGNORECASE)

_NAME = r"[A-Za-z_][\w.-]{0,60}+"
_IN_JSON = re.compile(rf'"(?P<name>{_NAME})"\s*+:\s*+"(?=(?P<value>(?:[^"\\]++|\\.)*+)")')
_IN_QUOTED_JSON = re.compile(rf'\\"(?P<name>{_NAME})\\"\s*+:\s*+\\"(?=(?P<value>[^"\\]*+)\\")')
_IN_A_QUERY = re.compile(rf"""(?:^|[?&#;]|\\u0026)(?P<name>{_NAME})=(?=(?P<value>(?:[^&#\s"'<>\\]|\\/)*+))""")
_IN_XML = re.compile(rf"<(?:\w++:)?(?P<name>{_NAME})(?: [^<>]{{0,200}}+)?>(?=(?P<value>[^<]*+)</)")
_IN_A_PART = re.compile(rf'; name="(?P<name>{_NAME})"\r\n\r\n(?=(?P<value>[^\r]*+))')
# How an API gives the variables of a container or of a CI job.
_IN_A_PAIR = re.compile(
    rf'"(?:name|key)"\s*+:\s*+"(?P<name>{_NAME})"\s*+,\s*+"value"\s*+:\s*+"(?=(?P<value>(?:[^"\\]++|\\.)*+)")'
)
_IN_A_VARIABLE = re.compile(
    r"""(?:["\s]|\\n)(?P<name>[A-Z][A-Z\d_]{2,60}+)=(?=(?P<value>(?=[\w+/=.~-]*?\d)[\w+/=.~-]{16,}+))""",
    re.ASCII,
)
_BY_FORM = re.compile(
    r"(?<![\w-])(?:eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+"
    r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abpre]-|ntn_|lin_api_|sk-ant-|sk-proj-|[sr]k_(?:live|test)_"
    r"|whsec_|ya29\.|AIza)(?=[\w.-]*\d)[\w.-]{20,}+|A[KS]IA[A-Z\d]{16}\b)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]++-----END [A-Z ]*PRIVATE KEY-----",
    re.ASCII,
)
_IN_AN_ADDRESS = re.compile(r"""://[^/\s:@"]*+:([^/\s@"]++)@""")
_AFTER_A_SIGN = re.compile(
    r"(?:\bBearer |://(?=\w{20,100}+@)|hooks\.slack\.com(?:\\?/\w++){3}\\?/|/api/webhooks/\d++/)"
    r"((?=[\w+/=.~-]*?\d)[\w+/=.~-]{20,}+)",
    re.ASCII,
)
_JWT_PARTS = (b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"redacted","exp":4102444800}', b"redacted")
DUMMY_JWT = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in _JWT_PARTS)
"""For a server that reads when its token expires."""

_CHOOSING = re.compile(
    r"x-amz-target|soapaction|range|x-http-method-override"
    r"|(?!.*(?:client|sdk|app|lib|package|runtime))(?:x-)?(?:[a-z]+-)?(?:api-)?version"
)
_NOT_A_CREDENTIAL = re.compile(r"idempoten|page|continuation|cursor|www-authenticate|ratelimit|scope|expir")
COOKIES = ("cookie", "set-cookie", "set-cookie2")


def credential_spans(text: str) -> list[tuple[int, int]]:
    spans = [found.span() for found in _BY_FORM.finditer(text)]
    spans += [
        found.span(1) for pattern in (_IN_AN_ADDRESS, _AFTER_A_SIGN) for found in pattern.finditer(text)
    ]
    for pattern in (_IN_JSON, _IN_QUOTED_JSON, _IN_A_QUERY, _IN_XML, _IN_A_PART, _IN_A_PAIR, _IN_A_VARIABLE):
        spans += [
            found.span("value")
            for found in pattern.finditer(text)
            if _is_a_credential(found["name"], found["value"], in_a_query=pattern is _IN_A_QUERY)
        ]
    return spans


def without_credentials(text: str, mask: Callable[[str], str] = lambda secret: MASK) -> str:
    pieces, done = [], 0
    for start, end in sorted(credential_spans(text), key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [text[done:start], mask(text[start:end])]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _is_a_credential(name: str, value: str, *, in_a_query: bool) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    name = words.replace("_", "")
    if _ALWAYS.fullmatch(name):
        return not _NO_VALUE.fullmatch(value)
    if (name.endswith("token") and not _NOT_A_TOKEN.search(words)) or _A_KEY.search(words):
        return looks_like_a_key(value)
    if not _IF_RANDOM.fullmatch(name) or (name in _OF_A_RECORD and not in_a_query):
        return False
    return bool(_RANDOM.fullmatch(value)) and not is_made_of_words(value)


def looks_like_a_key(value: str) -> bool:
    return bool(_TOKEN.fullmatch(value)) and not is_made_of_words(value)


def signs_in(header: str) -> bool:
    return has_secret_name(header) and not _NOT_A_CREDENTIAL.search(header)


def chooses_the_reply(header: str) -> bool:
    """It names the operation, the API's version, or a part of the file."""
    return _CHOOSING.fullmatch(header) is not None


def kept_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Of a request. Services name their credential's header as they like, so no other is kept."""
    return {
        name: MASK if signs_in(name) else value
        for name, value in headers.items()
        if name not in COOKIES
        and (name in ("accept", "content-type") or signs_in(name) or chooses_the_reply(name))
    }
