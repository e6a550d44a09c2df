"""Drives a feeder from asyncio, or from any other event loop."""

from collections.abc import AsyncIterable, AsyncIterator

from ._errors import Error
from ._native import Feeder, Fragment
from ._types import AsyncReadable, Buffer

_PIECE = 1 << 18


async def _pieces(source: AsyncReadable | AsyncIterable[Buffer]) -> AsyncIterator[Buffer]:
    # `read` comes first, because asyncio's own readers iterate by lines and refuse a long one.
    if hasattr(source, "read"):
        while piece := await source.read(_PIECE):
            yield piece
    else:
        async for piece in source:
            yield piece


async def fragments(feeder: Feeder, source: AsyncReadable | AsyncIterable[Buffer]) -> AsyncIterator[Fragment]:
    """Yields each fragment once it is complete. Bad input raises after the fragments that come before it."""
    try:
        async for piece in _pieces(source):
            for fragment in feeder.feed(piece):
                yield fragment
        for fragment in feeder.finish():
            yield fragment
    except Error as error:
        for fragment in error.fragments:
            yield fragment
        raise
