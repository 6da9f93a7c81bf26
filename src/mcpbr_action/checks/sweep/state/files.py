"""The files that calls have written."""

from mcpbr_action.checks.probe.calls import is_housekeeping
from mcpbr_action.checks.sweep.state.calls import Calls

_MOST_FILES = 4
_READ_BYTES = 256_000


async def stamps(calls: Calls) -> dict[str, str]:
    around = (await calls.session.peer()).instance.surroundings
    files = await around.files() if around else {}
    return {path: stamp for path, stamp in files.items() if stamp != "folder" and not is_housekeeping(path)}


async def text_of(calls: Calls, path: str) -> str:
    """Empty for a database or another file that is not plain text."""
    around = (await calls.session.peer()).instance.surroundings
    content = (await around.read(path, _READ_BYTES) if around else None) or b""
    is_plain = len(content) < _READ_BYTES and b"\0" not in content.strip(b"\0")
    return content.decode(errors="replace") if is_plain else ""


async def changed_files(calls: Calls, before: dict[str, str]) -> dict[str, str]:
    """By path, the text of the first few."""
    paths = sorted(path for path, stamp in (await stamps(calls)).items() if before.get(path) != stamp)
    return {path: await text_of(calls, path) for path in paths[:_MOST_FILES]}
