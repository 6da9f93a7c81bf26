"""Files that a command was asked to write."""

from pathlib import Path

from mcpbr_action.util.errors import UsageError


def write_file(name: str, content: bytes) -> None:
    try:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {name}: {error.strerror}.") from None
