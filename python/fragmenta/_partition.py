"""Partitioning records."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, Unpack

from . import _native
from ._options import Configured, arguments, encode, pairs
from ._results import Partitioned, PartitionSummary
from ._types import Oversize, Placing, RecordFormat, Size, Source, StrPath, Target, Text


class Partition(Configured):
    """Groups records by the values of named RecordPaths, such as `{"state": "/address/state"}`, into one output for
    each group. With none, it converts and batches. It never changes: threads may share it, and it pickles.
    Its methods take one source, or a list of them.

    - `select`: the fields that the records get, as a dict of paths or a list such as `["title", "order=../id"]`.
    - `where`: a path that must be true for a record to be kept.
    - `name`: a template such as `"{state}/{index}.csv"` for the files' names, in place of the Hive layout.
    - `from_`, `to`: the formats. By default the input's is detected, and the outputs keep it.
    - `schema`: an Avro schema that sets the fields and their types.
    - `unknown_fields`: a field that the schema lacks makes a bad record, or with `"drop"` is left out.
    - `formulas`: in CSV, text that a spreadsheet would run gets a `'` before it, unless this is `"keep"`.
    - `compress`: the codec of each file, or for Parquet that within it.
    - `keep_keys`: keeps a column in Parquet files that their folder names.
    - `encoding`: that of the input's text, such as `"windows-1252"`. The outputs are UTF-8.
    - `batch`, `max_size`, `oversize`: the most records and bytes in an output.
    - `max_partitions` (100,000), `max_item` (1 GiB): refuse more groups, or a longer record.
    - `rejects`: a bad record is an error, or with `"keep"` goes to the summary. `rejects_file` takes them to a file,
      and their reasons to that name with `.reasons`.
    - `max_rejects`: more rejects than this fail the run, as it does if every record is rejected.
    - `is_piece`, `is_mixed`, `shape`: for an input that is partitioned in pieces. See `find_shape`.
    - `allow_unmatched`: lets a path match no record.
    - `prefix`: what the files' names start with. The default is `part-`.
    - `grok`, `grok_patterns`: the pattern of a log's lines, and definitions as in a patterns file.
    - `record_start`: a regex that matches the first line of each log entry, where entries have several.

    The others are those of `Csv`, `Json` and `Xml`, and tell the input's format. `quote=""` means no quoting.
    """

    _inner: _native.Partition

    def __new__(
        cls,
        by: Mapping[str, str] | None = None,
        *,
        select: Mapping[str, str] | Sequence[str] | None = None,
        where: str | Sequence[str] | None = None,
        from_: RecordFormat | None = None,
        to: RecordFormat | None = None,
        schema: str | dict[str, Any] | None = None,
        unknown_fields: Literal["error", "drop"] = "error",
        formulas: Literal["escape", "keep"] = "escape",
        compress: Literal["gzip", "zstd", "bzip2", "xz"] | None = None,
        keep_keys: bool = False,
        encoding: str | None = None,
        batch: int | None = None,
        max_size: Size | None = None,
        oversize: Oversize = "error",
        max_partitions: int | None = None,
        max_item: Size | None = None,
        rejects: Literal["fail", "keep"] = "fail",
        rejects_file: StrPath | None = None,
        max_rejects: int | None = None,
        allow_unmatched: bool = False,
        is_piece: bool = False,
        is_mixed: bool = False,
        shape: str | Sequence[str] | None = None,
        name: str | None = None,
        prefix: str | None = None,
        grok: str | None = None,
        grok_patterns: str | None = None,
        record_start: str | None = None,
        header_rows: int | None = None,
        delimiter: Text | None = None,
        quote: Text | None = None,
        escape: Text | None = None,
        skip_rows: int | None = None,
        skip_empty: bool = False,
        path: str | None = None,
        allow_nan: bool = False,
        multiple: bool = False,
        element: str | None = None,
        depth: int | None = None,
        threads: int | None = None,
    ) -> Self:
        given = arguments(locals())
        options = given | {
            "by": pairs("by", by or {}),
            "select": pairs("select", select) if isinstance(select, Mapping) else select,
            "from_": None,
            "from": from_,
            "schema": json.dumps(schema) if isinstance(schema, dict) else schema,
            # To give these at all says what the input's format is.
            "allow_nan": allow_nan or None,
            "skip_empty": skip_empty or None,
        }
        partition = super().__new__(cls)
        partition._arguments, partition._inner = given, _native.Partition(encode(options))
        return partition

    def split(
        self,
        source: Source | Sequence[Source],
        *,
        attributes: dict[str, str] | None = None,
        identifier: str | None = None,
        map: bool = True,
    ) -> Partitioned:
        """The outputs as fragments, which are all in memory, and the summary."""
        fragments, summary = self._inner.split(source, attributes, identifier, map)
        return Partitioned(fragments, PartitionSummary(**summary))

    def write(
        self,
        source: Source | Sequence[Source],
        folder: StrPath,
        *,
        attributes: dict[str, str] | None = None,
        map: bool = True,
        **options: Unpack[Placing],
    ) -> PartitionSummary:
        """Writes a new folder as Hive lays it out, `state=NY/part-000000.csv`, in flat memory. It appears whole or not
        at all. The options are those of `write_folder`.
        """
        return PartitionSummary(**self._inner.write(source, folder, encode(options), attributes, map))

    def append(
        self,
        source: Source | Sequence[Source],
        folder: StrPath,
        *,
        attributes: dict[str, str] | None = None,
        map: bool = True,
    ) -> PartitionSummary:
        """Adds files to a Hive layout that other runs may be adding to, each with a `prefix` of its own. To run again
        changes nothing.
        """
        return PartitionSummary(**self._inner.write(source, folder, None, attributes, map))

    def convert(
        self,
        source: Source | Sequence[Source],
        target: Target,
        *,
        attributes: dict[str, str] | None = None,
        map: bool = True,
    ) -> PartitionSummary:
        """As the function `convert`, with these options."""
        return PartitionSummary(**self._inner.convert(source, target, attributes, map))

    def records(
        self, source: Source | Sequence[Source], *, attributes: dict[str, str] | None = None, map: bool = True
    ) -> _native.Records:
        """As the function `records`, with these options."""
        return self._inner.records(source, attributes, map)

    def find_shape(
        self, source: Source | Sequence[Source], *, attributes: dict[str, str] | None = None, map: bool = True
    ) -> str | None:
        """The shape of the records as text, if the outputs depend on it. To partition one input in pieces, find this
        for each piece, and run each with `shape` set to the list of them all, in order, and with `is_piece`.
        """
        return self._inner.find_shape(source, attributes, map)


def convert(
    source: Source | Sequence[Source],
    target: Target,
    *,
    attributes: dict[str, str] | None = None,
    map: bool = True,
    **options: Any,
) -> PartitionSummary:
    """Writes the records of one source, or of a list of them, to a path or a binary file, in flat memory.

    The options are those of `Partition`. A path's name gives the format and the compression, as in `orders.csv.gz`, and
    the file appears whole or not at all, in place of any other. Otherwise the format is `jsonl`, unless `to` is given.
    """
    return Partition(**options).convert(source, target, attributes=attributes, map=map)


def records(
    source: Source | Sequence[Source], *, attributes: dict[str, str] | None = None, map: bool = True, **options: Any
) -> _native.Records:
    """The records of one source, or of a list of them, as an Arrow stream: give it to `pyarrow.table`,
    `polars.DataFrame` or a DuckDB query. The options are those of `Partition`.

    One schema fits all the records. Unless `schema` gives it, this call reads all the input to find it.
    """
    return Partition(**options).records(source, attributes=attributes, map=map)
