"""A server on the real `mcp` library that asks its issuer about each token.

Usage: vault.py PORT ISSUER [LISTED_ISSUER]. It prints its port, and then each token that it is sent.
"""

import socket
import sys

import httpx2
import uvicorn
from mcp import types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response

port, issuer, *listed = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", int(port)))
url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
client = httpx2.AsyncClient(auth=("vault", "vault"))
seen, revoked = set(), set()


class Verifier:
    async def verify_token(self, token):
        if token not in seen:
            seen.add(token)
            print(token, flush=True)
        found = (await client.post(f"{issuer}/token/introspection", data={"token": token})).json()
        if found["active"] and token not in revoked:
            scopes = found.get("scope", "").split()
            return AccessToken(
                token=token, client_id=found["client_id"], scopes=scopes, resource=found["aud"]
            )
        return None


auth = AuthSettings(
    issuer_url=[*listed, issuer][0],
    resource_server_url=url,
    required_scopes=["notes"],
    validate_token_resource=True,
)
server = MCPServer("vault", token_verifier=Verifier(), auth=auth, log_level="ERROR")


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False))
def show_caller() -> str:
    """Show who is calling."""
    return f"You came with {get_access_token().token}."


@server.custom_route("/revoke", ["POST"])
async def revoke(request):
    revoked.update(seen)
    return Response()


print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
