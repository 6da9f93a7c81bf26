"""A server that creates a ticket under a random id, and stamps each answer."""

import json
import uuid
from datetime import UTC, datetime

from mcp.server.mcpserver import MCPServer

server = MCPServer("tickets")
TICKETS: dict[str, dict[str, str]] = {}


def stamped(data: object) -> str:
    return json.dumps({"data": data, "request_id": f"req_{uuid.uuid4().hex[:12]}"})


@server.tool(structured_output=False)
def create_ticket(title: str, details: str) -> str:
    """Create a ticket."""
    key, now = str(uuid.uuid4()), datetime.now(UTC).isoformat()
    TICKETS[key] = {"id": key, "title": title, "details": details, "state": "open", "created_at": now}
    return f"Created ticket {key} at {now}."


@server.tool(structured_output=False)
def close_ticket(id: str) -> str:
    """Close a ticket."""
    TICKETS[id] |= {"state": "closed", "closed_at": datetime.now(UTC).isoformat(timespec="seconds")}
    return stamped(TICKETS[id])


@server.tool(structured_output=False)
def get_ticket(id: str) -> str:
    """Get a ticket by its id."""
    return stamped(TICKETS[id])


@server.tool(structured_output=False)
def list_tickets() -> str:
    """List all tickets."""
    return stamped(list(TICKETS.values()))


if __name__ == "__main__":
    server.run()
