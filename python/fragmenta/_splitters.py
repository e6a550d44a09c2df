"""The splitters and their options."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, Unpack

import fragmenta

from . import _native
from ._errors import Error
from ._options import Configured, arguments, encode, option_error
from ._types import ArchiveFormat, Batching, Placing, Running, Size, Source, StrPath, Target, Text, Writing


class Splitter(Configured, _native.Splitter):
    """The base of the splitters. A splitter never changes: threads may share it, and it pickles.

    All but `Segments` and `Archive` take these options:

    - `batch`: the most items in a fragment. With neither this nor `max_size`, a fragment is one item.
    - `max_size`: the most bytes in a fragment, wrapper included. A size is a number or text such as `"10MB"`.
    - `oversize`: `"allow"` gives an item over `max_size` a fragment of its own, and `"error"` is the default.
    - `max_item`: refuses a longer item. The default is 1 GiB.
    - `restorable`: makes streams and feeders keep the gaps, so that merging restores the content.

    All take `threads`, by default the available cores, and `max_decoded`, the most bytes that `split` decompresses:
    by default 4 GiB.
    """

    @classmethod
    def _make(cls, kind: str, scope: dict[str, Any], **changed: object) -> Self:
        given = arguments(scope)
        options = given | changed
        splitter = _native.Splitter.__new__(cls, kind, encode(options | {"rejects": None}), options.get("rejects"))
        splitter._arguments = given
        return splitter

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


class Segments(Splitter):
    """Fixed byte ranges of `size`. The bytes are taken as they are, unless `decompress`."""

    def __new__(cls, size: Size, *, decompress: bool = False, **options: Unpack[Running]) -> Self:
        return cls._make("segments", locals())


class Delimiter(Splitter):
    """The pieces between matches of `sequence`. `keep` says which piece a delimiter stays with.

    Empty pieces stay, as in `bytes.split`, except one at the very end, unless `skip_empty`. The bytes are taken as they
    are, unless `decompress`. See `Splitter` for the other options.
    """

    def __new__(
        cls,
        sequence: Text,
        *,
        keep: Literal["none", "leading", "trailing"] = "none",
        skip_empty: bool = False,
        decompress: bool = False,
        **options: Unpack[Batching],
    ) -> Self:
        return cls._make("delimiter", locals())


class Lines(Splitter):
    """Lines with their ends, or records that each begin at a line that matches the regex `record_start`.

    The first `header_lines`, or the leading lines that start with `header_prefix`, are repeated in each fragment.
    `trim` drops each fragment's final line ends, and the fragments that this leaves empty. With `newline="lf"` a CR
    ends no line. See `Splitter` for the other options.
    """

    def __new__(
        cls,
        *,
        header_lines: int = 0,
        header_prefix: Text | None = None,
        trim: bool = False,
        newline: Literal["any", "lf"] = "any",
        record_start: str | None = None,
        **options: Unpack[Batching],
    ) -> Self:
        return cls._make("lines", locals())


class Json(Splitter):
    """The values at a JSONPath. With none: the elements of a root array, or else each top-level value.

    - `multiple`: makes an item of each top-level value, even an array, and allows empty input.
    - `allow_nan`: accepts `NaN` and `Infinity`, as Python writes them.
    - `validate`: with `False`, for trusted input, only quotes and brackets are checked.
    - `max_depth`: refuses deeper nesting. The default is 1,024.
    - `envelope`: wraps each fragment in the whole document around the items, less the paths in `omit`.
    - `rejects`: takes the input as JSON Lines, calls this with each bad line, in order and on any thread, and goes on.

    See `Splitter` for the other options.
    """

    def __new__(
        cls,
        path: str | None = None,
        *,
        multiple: bool = False,
        allow_nan: bool = False,
        validate: bool = True,
        max_depth: int | None = None,
        envelope: bool = False,
        omit: str | Sequence[str] = (),
        rejects: Callable[["fragmenta.BadLine"], object] | None = None,
        **options: Unpack[Batching],
    ) -> Self:
        return cls._make("json", locals(), rejects=None if rejects is None else _taking_bad_lines(rejects))


def _taking_bad_lines(sink: Callable[["fragmenta.BadLine"], object]) -> Callable[[Error, int, bytes], object]:
    if not callable(sink):
        raise option_error("rejects", "must be a function, such as a list's append")
    return lambda error, offset, content: sink(fragmenta.BadLine(error, offset, content))


class Xml(Splitter):
    """The elements named `element` (`name`, `prefix:name` or `{uri}name`), or those at `depth`: by default 1, the
    root's children.

    `multiple` takes documents that are joined end to end. `envelope` wraps each fragment in the whole document less its
    items. `max_depth` refuses deeper nesting: by default 1,024. See `Splitter` for the other options.
    """

    def __new__(
        cls,
        element: str | None = None,
        *,
        depth: int | None = None,
        multiple: bool = False,
        envelope: bool = False,
        max_depth: int | None = None,
        **options: Unpack[Batching],
    ) -> Self:
        return cls._make("xml", locals())


class Csv(Splitter):
    """Rows with their ends. Each fragment repeats the `header_rows`.

    The first 100 rows decide the `delimiter`, and whether there is a title to pass over (`skip_rows`), unless these
    options do. With `quote=None` nothing is quoted. `escape` is a byte that makes the next one text. `skip_empty`
    passes over rows whose cells are all empty, as spreadsheets save them. See `Splitter` for the other options.
    """

    def __new__(
        cls,
        *,
        header_rows: int = 1,
        delimiter: Text | None = None,
        quote: Text | None = '"',
        escape: Text | None = None,
        skip_rows: int | None = None,
        skip_empty: bool = False,
        **options: Unpack[Batching],
    ) -> Self:
        return cls._make("csv", locals(), quote="" if quote is None else quote)


class Archive(Splitter):
    """The files in a tar, a zip or a FlowFile package, with their paths as attributes. It has no plans.

    `format` is detected by default. `filter` is a regex that an entry's path must match. `password` opens an encrypted
    zip. `charset` is the encoding of names that are not declared as UTF-8. `max_files` refuses to extract more.
    """

    def __new__(
        cls,
        *,
        format: ArchiveFormat | None = None,
        filter: str | None = None,
        password: Text | None = None,
        charset: str | None = None,
        max_files: int | None = None,
        restorable: bool = False,
        **options: Unpack[Running],
    ) -> Self:
        return cls._make("archive", locals())

    def extract(
        self, source: Source, folder: StrPath, *, map: bool = True, **options: Unpack[Placing]
    ) -> "fragmenta.Extracted":
        """Unpacks into a new folder, which appears whole or not at all. No entry can lead out of it."""
        return fragmenta.Extracted(**self._extract(source, folder, encode(options), map))
