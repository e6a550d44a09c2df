"""The methods of the splitters. Their classes, with the options, are in `_formats`."""

from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import Any, Literal, Self, Unpack

import fragmenta

from . import _async, _native
from ._errors import Error
from ._options import Configured, arguments, encode, option_error
from ._types import AsyncReadable, Buffer, Placing, Source, StrPath, Target, Writing


class Splitter(Configured, _native.Splitter):
    """The base of the splitters. A splitter never changes: threads may share it, and it pickles."""

    @classmethod
    def _make(cls, kind: str, scope: dict[str, Any], **changed: Any) -> Self:
        given = arguments(scope)
        options = given | changed
        sink = options.pop("rejects", None)
        measure = options.pop("measure") if callable(options.get("measure")) else None
        splitter = _native.Splitter.__new__(
            cls, kind, encode(options), None if sink is None else _taking_bad_lines(sink), measure
        )
        splitter._arguments = given
        return splitter

    def astream(
        self,
        source: AsyncReadable | AsyncIterable[Buffer],
        *,
        attributes: dict[str, str] | None = None,
        identifier: str | None = None,
        name: StrPath | None = None,
    ) -> AsyncIterator[_native.Fragment]:
        """As `stream`, for `async for`. The source is an async iterable of bytes, or anything with an async `read`.

        `name` is the file name that errors mention. The splitting runs in the event loop, one piece at a time.
        """
        return _async.fragments(self.feeder(attributes=attributes, identifier=identifier, name=name), source)

    def dry_run(self, source: Source, *, map: bool = True) -> "fragmenta.Summary":
        """Checks a source and counts its fragments, in flat memory."""
        return fragmenta.Summary(**self._dry_run(source, map))

    def print(
        self, source: Source, target: Target, *, style: Literal["lines", "raw", "ranges"] = "lines", map: bool = True
    ) -> "fragmenta.Summary":
        """Writes each fragment and a newline to a path or a binary file object, so that JSON becomes JSON Lines.

        `"raw"` writes a JSON string as its text, and `"ranges"` each body's index, offset and length.
        """
        return fragmenta.Summary(**self._print(source, target, style, map))

    def map(
        self,
        source: Source,
        target: Target,
        function: Callable[[_native.Fragment], "Buffer | str | _native.Fragment"],
        *,
        attributes: dict[str, str] | None = None,
        map: bool = True,
    ) -> "fragmenta.Mapped":
        """Writes a source with each fragment changed by `function` and every other byte kept, in flat memory.

        The function is called in order, on this thread. It returns the whole new fragment as bytes or text, or the
        fragment itself, or what `replace_body` or `skip` makes of it. The target is a binary file object, or the path
        of a file that appears whole or not at all. That may be the source, and a name such as `x.gz` is compressed.
        """
        if not callable(function):
            raise TypeError(f"the function must be callable, not {type(function).__name__}")
        return fragmenta.Mapped(**self._map(source, target, function, attributes, map))

    def write(
        self,
        source: Source,
        folder: StrPath,
        *,
        attributes: dict[str, str] | None = None,
        identifier: str | None = None,
        map: bool = True,
        **options: Unpack[Writing],
    ) -> "fragmenta.Summary":
        """Writes a file for each fragment, in flat memory, into a new `Folder`. The options are `write_folder`'s."""
        return fragmenta.Summary(**self._write(source, folder, encode(options), attributes, identifier, map))


def _taking_bad_lines(sink: Callable[["fragmenta.BadLine"], object]) -> Callable[[Error, int, bytes], object]:
    if not callable(sink):
        raise option_error("rejects", "must be a function, such as a list's append")
    return lambda error, offset, content: sink(fragmenta.BadLine(error, offset, content))


class Chunking(Splitter):
    """The base of `Text`, which can also cut a `str`."""

    def chunks(self, text: str) -> list[str]:
        """Cuts the text itself, where `split` would take a `str` for a path. Each chunk has its overlap.

        The chunks are those of `split(text.encode())`, as `str` and without their offsets.
        """
        if not isinstance(text, str):
            raise TypeError(f"chunks takes a str, not {type(text).__name__}; use split for bytes and files")
        return self._chunks(text)


class Extracting(Splitter):
    """The base of `Archive`, which can also recreate the tree of its files."""

    def extract(
        self, source: Source, folder: StrPath, *, map: bool = True, **options: Unpack[Placing]
    ) -> "fragmenta.Extracted":
        """Unpacks into a new folder, which appears whole or not at all. No entry can lead out of it."""
        return fragmenta.Extracted(**self._extract(source, folder, encode(options), map))
