"""The request that `mcpbr-action run` would make of some flags."""

from mcpbr_action.cli.flags import parse_flags
from mcpbr_action.cli.run import request_from_flags, run


def request_for(flags, environ, checkout):
    return request_from_flags(parse_flags(run, flags, {}), environ, checkout)
