"""A body as it was before it was compressed."""

import zlib
from collections.abc import Mapping

from mcpbr_action.upstream.interface import Request

LONGEST = 50_000_000

_GZIP_OR_ZLIB, _RAW_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS


def uncompressed(body: bytes, headers: Mapping[str, str]) -> bytes | None:
    """None if it cannot be unpacked, or is too long when it is."""
    encoding = headers.get("content-encoding", "").strip().lower()
    if not body or encoding in ("", "identity", "utf-8", "aws-chunked"):
        return body
    for form in (_GZIP_OR_ZLIB, _RAW_DEFLATE) if encoding in ("gzip", "x-gzip", "deflate") else ():
        unpacking = zlib.decompressobj(form)
        try:
            plain = unpacking.decompress(body, LONGEST)
        except zlib.error:
            continue
        if unpacking.eof:
            return plain
    return None


def as_text(body: bytes) -> str:
    """`as_bytes` gives back every byte, of a binary body too."""
    return body.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def body_text(request: Request) -> str:
    return as_text(uncompressed(request.body, request.headers) or request.body)
