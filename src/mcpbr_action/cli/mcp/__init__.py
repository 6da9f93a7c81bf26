"""`mcpbr-action mcp`."""

import os

import click


@click.command()
def mcp() -> int:
    """Serve the checks to a coding agent, as an MCP server on stdio. It proposes fixes and writes no file."""
    from mcpbr_action.cli.mcp.tools import INSTRUCTIONS, CheckTools
    from mcpbr_action.cli.signals import run_until_signalled
    from mcpbr_action.server.serve_tools import serve_stdio

    run_until_signalled(lambda: serve_stdio("mcpbr-action", CheckTools(os.environ).tools(), INSTRUCTIONS))
    return 0
