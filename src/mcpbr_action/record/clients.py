"""The clients that are known, and what a fault can cost in one."""

from typing import Literal, get_args

Client = Literal[
    "claude-code",
    "codex",
    "gemini-cli",
    "opencode",
    "copilot-cli",
    "vscode",
    "cursor",
    "anthropic-api",
    "openai-api",
    "gemini-api",
    "bedrock",
]
CLIENTS: tuple[Client, ...] = get_args(Client)

Effect = Literal["request", "server", "tool", "altered", "unconfirmed"]
"""Worst first: every request fails, all of the server's tools vanish, one does, the model sees something
else, or only hearsay tells of a loss."""
EFFECTS: tuple[Effect, ...] = get_args(Effect)
LOSSES = EFFECTS[:3]
