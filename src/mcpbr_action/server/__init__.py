"""Builds, starts and talks to the MCP server under test. `launcher` is the way in."""
