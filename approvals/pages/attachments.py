"""Files that a page hands to the browser."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

CHUNK_CHARS = 2**18


def streamed(lines: Iterator[str], name: str, extension: str, media_type: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(_chunks(lines), headers=headers(name, extension, media_type))


def headers(name: str, extension: str, media_type: str) -> dict[str, str | None]:
    filename = f"okayed-{name}-{timezone.localtime():%Y-%m-%d-%H%M}.{extension}"
    return {
        "Content-Type": f"{media_type}; charset=utf-8",
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=filename),
    }


async def _chunks(lines: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator to its end before sending any of it."""
    while chunk := await sync_to_async(_next_chunk)(lines):
        yield chunk


def _next_chunk(lines: Iterator[str]) -> str:
    taken, size = [], 0
    try:
        while size < CHUNK_CHARS and (line := next(lines, "")):
            taken.append(line)
            size += len(line)
    finally:
        connection.close()  # A slow reader must not keep one from the pool.
    return "".join(taken)
