import json
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.observations import SignIn
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?(?:[/?]\S*)?", re.IGNORECASE | re.ASCII)


@rule(
    "contract",
    "warning",
    live=True,
    owasp="MCP07:2025",
    why="A client learns from it where to sign in. If it is missing or wrong, nobody new can connect.",
    fix=(
        "Serve the metadata, with no credentials needed, at the whole address that the 401 names. Give it "
        "`resource`, the server's own address, and `authorization_servers`."
    ),
)
def check(seen: Observations) -> Hits:
    """OAuth's protected resource metadata is not where the 401 says, lacks an issuer, or is for another
    server. It is an error in the change that brings it. Metadata on another host is not fetched.
    """
    if (sign_in := live(seen).sign_in) is None:
        raise NotMeasured("the server asked for no credentials")
    # In the seal, an address from the server's variables may be a dummy.
    real = live(seen).swept is None
    if real and sign_in.named is not None and not _is_an_address(sign_in.named):
        evidence = f"← WWW-Authenticate: {one_line(sign_in.challenge, 600)}"
        yield Hit("The 401's `resource_metadata` is not a whole address.", None, evidence, "address")
    elif (found := sign_in.metadata) is None:
        raise NotMeasured("the server has no OAuth metadata of its own")
    elif found.document is None:
        evidence = f"→ GET {one_line(found.path, 300)}\n← HTTP {found.status}, with no JSON object"
        yield Hit("The OAuth metadata is not at the address that the 401 names.", None, evidence, "missing")
    else:
        evidence = f"→ GET {one_line(found.path, 300)}\n← {one_line(json.dumps(found.document), 1000)}"
        for field, flaw in _flaws(found.document, sign_in, real):
            yield Hit(f"The OAuth metadata's `{field}` {flaw}.", None, evidence, field)


def _flaws(document: Json, sign_in: SignIn, real: bool) -> Iterator[tuple[str, str]]:
    resource, issuers = document.get("resource"), document.get("authorization_servers")
    if not isinstance(resource, str):
        yield "resource", "is missing, or is not text"
    elif real and not _covers(resource, sign_in):
        yield "resource", "is not this server's address"
    if not (isinstance(issuers, list) and issuers):
        yield "authorization_servers", "is not a list with an issuer in it"
    elif real and not all(map(_is_an_address, issuers)):
        yield "authorization_servers", "holds something that is not an address"


def _is_an_address(value: object) -> bool:
    return isinstance(value, str) and _ADDRESS.fullmatch(value) is not None


def _covers(resource: str, sign_in: SignIn) -> bool:
    """As the TypeScript SDK has it. A server on loopback may name the address of its deployment."""
    if not _is_an_address(resource):
        return False
    if _origin(resource) != _origin(sign_in.address):
        return not sign_in.elsewhere
    named, own = (f"{urlsplit(url).path.rstrip('/')}/" for url in (resource, sign_in.address))
    return own.startswith(named)


def _origin(url: str) -> str:
    scheme, _, rest = url.lower().partition("://")
    return f"{scheme}://{re.split('[/?]', rest)[0].removesuffix(':443' if scheme == 'https' else ':80')}"
