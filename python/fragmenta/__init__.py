"""Splits bytes, lines, JSON, XML, CSV and archives without copying, and merges them back byte for byte.

>>> import fragmenta as fr
>>> orders = fr.Json("$.orders").split(b'{"orders": [1, 2]}')
>>> orders.to_list()
[b'1', b'2']
>>> bytes(fr.merge([orders[0].replace(b"10"), orders[1]]))
b'{"orders": [10, 2]}'
"""

from . import _native
from ._errors import Error, FormatError, LimitError, MergeError, OptionError, Rejected, Unmerged, UnsupportedError
from ._files import AttributeFile, Folder, compact, inspect, join_files, write_archive, write_folder
from ._mergers import BinPacker, Defragmenter, DocumentMerger, Reassembler, join, merge
from ._native import (
    Feeder,
    Fragment,
    Fragments,
    Merged,
    Partial,
    PartialDocument,
    RangeSource,
    RecordPath,
    SourceRange,
    Stream,
    parse_size,
    route,
)
from ._partition import Partition
from ._results import BadLine, Compacted, Extracted, Partitioned, PartitionSummary, Report, Summary
from ._splitters import Archive, Csv, Delimiter, Json, Lines, Segments, Splitter, Xml

__version__: str = _native.VERSION

__all__ = [
    "Archive",
    "AttributeFile",
    "BadLine",
    "BinPacker",
    "Compacted",
    "Csv",
    "Defragmenter",
    "Delimiter",
    "DocumentMerger",
    "Error",
    "Extracted",
    "Feeder",
    "Folder",
    "FormatError",
    "Fragment",
    "Fragments",
    "Json",
    "LimitError",
    "Lines",
    "MergeError",
    "Merged",
    "OptionError",
    "Partial",
    "PartialDocument",
    "Partition",
    "PartitionSummary",
    "Partitioned",
    "RangeSource",
    "Reassembler",
    "RecordPath",
    "Rejected",
    "Report",
    "Segments",
    "SourceRange",
    "Splitter",
    "Stream",
    "Summary",
    "Unmerged",
    "UnsupportedError",
    "Xml",
    "compact",
    "inspect",
    "join",
    "join_files",
    "merge",
    "parse_size",
    "route",
    "write_archive",
    "write_folder",
]
