"""Whose fault it is that a server did not build or start: its own, or a package registry's."""

import re

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.downloads import downloads_itself
from mcpbr_action.util.errors import InfraError, ServerFault
from mcpbr_action.util.text import printable

# Only what package managers print when they have given up. A missing package is the server's fault.
_GAVE_UP = re.compile(
    r"""^(?:
        npm\ (?:error|ERR!)\ code\ (?:ECONNRE(?:FUSED|SET)|E(?:NET|HOST)UNREACH|ENOTFOUND|EAI_AGAIN
          |E(?:IDLE|CONNECTION)TIMEOUT|ETIMEDOUT|ERR_SOCKET_TIMEOUT|E429|E5\d\d)
        | \s*ERR_PNPM_(?:META_FETCH_FAIL|FETCH_(?:429|5\d\d))
        | .*Failed\ to\ (?:fetch:|download\ `).*(?:\n.*){0,3}
          (?:error\ sending\ request|HTTP\ status\ (?:server\ error|client\ error\ \(429))
        | WARNING:\ Retrying\ \(Retry\(total=0,.*\nERROR:\ Could\ not
        | [WE]:\ Failed\ to\ fetch\ \S+\ +(?:Temporary\ failure|(?:Could\ not|Unable\ to)\ connect|429|5\d\d)
          .*(?:\n.*){0,12}\nE:
        # Corepack
        | .*Error:\ (?:Error|Server\ answered\ with\ HTTP\ (?:429|5\d\d))\ when\ performing\ the\ request\ to
        # Yarn 1, and later ones
        | (?:error\ (?:Error:|An\ unexpected\ error|https?:)|ResponseError:).*
          (?:(?:Request\ failed\ \\?"|returned\ a\ )(?:429|5\d\d)
          |ECONNRE(?:FUSED|SET)|E(?:NET|HOST)UNREACH|ENOTFOUND|EAI_AGAIN|E(?:SOCKET)?TIMEDOUT)
        | .*YN00(?:35:.*Response\ Code:\ (?:429|5\d\d)|01:.*RequestError:)
        # Go, whose module proxies have `/@v/` in every address
        | .*:\ (?:reading\ \S+/@v/\S+:\ (?:429|5\d\d)
          |(?:Get|read)\ "\S+/@v/\S+":\ (?:dial\ tcp|read\ tcp|stream\ error|net/http|unexpected\ EOF))
        # Cargo, with curl's numbers for a connection that failed
        | Caused\ by:\n\ +(?:\[(?:6|7|28|35|56)\]\ |failed\ to\ get\ successful\ HTTP\ .*got\ (?:429|5\d\d))
        # apk
        | (?:WARNING:\ .*temporary\ error\ \(try\ again\ later\)(?:\n.*){0,4}\nERROR:
          |ERROR:\ .*temporary\ error\ \(try\ again\ later\))
    )""",
    re.MULTILINE | re.VERBOSE,
)
_OTHER_DOWNLOADER = re.compile(r"(^|[\s/;&])(pnpm dlx|pnpx|pipx run)(\s|$)")
_LAST_LINES = 40
_LONGEST_LINE = 400


def failed_start(config: ServerConfig, message: str, log: str) -> ServerFault | InfraError:
    """For a server that never completed a handshake. Only one that downloads itself has an excuse."""
    other = config.network != "none" and _OTHER_DOWNLOADER.search(" ".join(config.argv))
    return fault_or_outage(message, log) if other or downloads_itself(config) else ServerFault(message, log)


def is_registry_outage(log: str) -> bool:
    return bool(_GAVE_UP.search(printable("\n".join(line[:_LONGEST_LINE] for line in log.splitlines()))))


def fault_or_outage(message: str, log: str) -> ServerFault | InfraError:
    ending = "\n".join(log.splitlines()[-_LAST_LINES:])
    if is_registry_outage(ending):
        return InfraError(
            f"{message.rstrip('.')}, because a package registry did not answer; try again.", log
        )
    return ServerFault(message, log)
