"""Splits bytes, lines, JSON, XML, CSV and archives without copying, and merges them back byte for byte.

>>> import fragmenta as fr
>>> orders = fr.Json("$.orders").split(b'{"orders": [1, 2]}')
>>> orders.to_list()
[b'1', b'2']
>>> bytes(fr.merge([orders[0].replace(b"10"), orders[1]]))
b'{"orders": [10, 2]}'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _formats, _native
from ._errors import Error, FormatError, LimitError, MergeError, OptionError, Rejected, Unmerged, UnsupportedError
from ._formats import *  # noqa: F403
from ._mergers import BinPacker, Defragmenter, DocumentMerger, Reassembler, join, merge
from ._native import (
    Feeder,
    Fragment,
    Fragments,
    Merged,
    Partial,
    PartialDocument,
    Planning,
    RangeSource,
    RecordPath,
    Records,
    Restorer,
    SourceRange,
    Stream,
    parse_size,
    route,
)
from ._splitters import Splitter

# These need `dataclasses` and `json`, which would double the time of an import, so they are loaded on first use.
if TYPE_CHECKING:
    from ._files import AttributeFile, Folder, compact, inspect, join_files, write_archive, write_folder
    from ._partition import Partition, convert, records
    from ._results import (
        BadLine,
        Compacted,
        Extracted,
        Mapped,
        MergedParts,
        Partitioned,
        PartitionSummary,
        Report,
        Summary,
    )
else:

    def __getattr__(name: str) -> object:
        for module in ("._results", "._files", "._partition") if name in __all__ else ():
            if found := getattr(import_module(module, __name__), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*{*globals(), *__all__}]


__version__: str = _native.VERSION

__all__ = [
    "AttributeFile",
    "BadLine",
    "BinPacker",
    "Compacted",
    "Defragmenter",
    "DocumentMerger",
    "Error",
    "Extracted",
    "Feeder",
    "Folder",
    "FormatError",
    "Fragment",
    "Fragments",
    "LimitError",
    "Mapped",
    "MergeError",
    "Merged",
    "MergedParts",
    "OptionError",
    "Partial",
    "PartialDocument",
    "Partition",
    "PartitionSummary",
    "Partitioned",
    "Planning",
    "RangeSource",
    "Reassembler",
    "RecordPath",
    "Records",
    "Rejected",
    "Report",
    "Restorer",
    "SourceRange",
    "Splitter",
    "Stream",
    "Summary",
    "Unmerged",
    "UnsupportedError",
    "compact",
    "convert",
    "inspect",
    "join",
    "join_files",
    "merge",
    "parse_size",
    "records",
    "route",
    "write_archive",
    "write_folder",
]
__all__ += _formats.__all__
