"""Whose fault it is that a server did not build or start: its own, or a package registry's."""

import re

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.downloads import downloads_itself
from mcpbr_action.util.errors import InfraError, ServerFault
from mcpbr_action.util.text import printable

# Only what npm, pnpm, uv and pip print when they have given up. A missing package is the server's fault.
_GAVE_UP = re.compile(
    r"""^(?:
        npm\ (?:error|ERR!)\ code\ (?:ECONNRE(?:FUSED|SET)|ETIMEDOUT|EAI_AGAIN|ERR_SOCKET_TIMEOUT|E429|E5\d\d)
        | \s*ERR_PNPM_(?:META_FETCH_FAIL|FETCH_(?:429|5\d\d))
        | .*Failed\ to\ (?:fetch:|download\ `).*(?:\n.*){0,3}
          (?:error\ sending\ request|HTTP\ status\ (?:server\ error|client\ error\ \(429))
        | WARNING:\ Retrying\ \(Retry\(total=0,.*\nERROR:\ Could\ not
    )""",
    re.MULTILINE | re.VERBOSE,
)
_LAST_LINES = 40
_LONGEST_LINE = 400


def failed_start(config: ServerConfig, message: str, log: str) -> ServerFault | InfraError:
    """For a server that never completed a handshake. Only one that downloads itself has an excuse."""
    return fault_or_outage(message, log) if downloads_itself(config) else ServerFault(message, log)


def fault_or_outage(message: str, log: str) -> ServerFault | InfraError:
    ending = "\n".join(line[:_LONGEST_LINE] for line in log.splitlines()[-_LAST_LINES:])
    if _GAVE_UP.search(printable(ending)):
        return InfraError(
            f"{message.rstrip('.')}, because a package registry did not answer; try again.", log
        )
    return ServerFault(message, log)
