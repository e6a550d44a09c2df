"""Partitions files into one Hive layout, with a task for each block of records."""

import errno
import io
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from .._errors import Error
from .._files import join_files
from .._formats import Csv, Json, Lines, Xml
from .._mergers import join
from .._options import option_error
from .._partition import Partition
from .._results import PartitionSummary
from .._splitters import Splitter
from .._types import Size, Source, StrPath
from ._files import File, Paths, find
from ._plan import BLOCKSIZE, Block, Request, block_size, plan, run

_EXTENSIONS = {"csv": "csv", "tsv": "csv", "json": "json", "jsonl": "jsonl", "ndjson": "jsonl", "xml": "xml"}
_OPTIONS = {
    "log": ["grok"],
    "csv": ["header_rows", "delimiter", "quote", "escape", "skip_rows"],
    "json": ["path", "allow_nan"],
    "xml": ["element", "depth"],
}


def partition(
    paths: Paths,
    partitioner: Partition,
    folder: StrPath,
    *,
    blocksize: Size = BLOCKSIZE,
    attributes: Mapping[str, str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> list[PartitionSummary]:
    """Groups the records of all the files into one new Hive layout, and gives a summary for each block, in order.

    `folder` is a path that the caller and all workers share. It appears whole or not at all, and each block adds its
    own files to it. CSV, JSON, JSON Lines and XML are cut into blocks if `from_`, another option or the extension tells
    the format. Any other file is one block. The other arguments are those of `read`.
    """
    if "://" in os.fspath(folder):
        raise option_error("folder", "must be a path that all workers share, not a URL")
    if partitioner._arguments["rejects_file"] is not None:
        raise option_error("rejects_file", 'cannot be shared by tasks: use rejects="keep", and see the summaries')
    target, size = Path(folder).absolute(), block_size(blocksize)
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(folder))
    files = find(paths, attributes, storage_options)
    blocks = _plan(files, partitioner, size)

    staging = target.with_name(f".{uuid4().hex}.partial")
    staging.mkdir(_mode(files), parents=True)
    try:
        lenient = partitioner.with_options(allow_unmatched=True)
        written = run(lambda job: _write(job[0], job[1], lenient, staging), list(enumerate(blocks)))
        if not partitioner._arguments["allow_unmatched"]:
            _check_matched(blocks, written, partitioner, staging)
        _commit(staging, target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return [summary for summaries in written for summary in summaries]


def _plan(files: list[File], partitioner: Partition, size: int) -> list[Block | File]:
    """The work of each task, in order. A file that is not cut stands for itself."""
    requests = run(lambda file: _request(file.pinned(), partitioner, size), files)
    plans = iter(plan([request for request in requests if isinstance(request, Request)], size))
    work: list[Block | File] = []
    for request in requests:
        if isinstance(request, File):
            work.append(request)
        else:
            blocks = next(plans)
            work += blocks if len(blocks) > 1 else [request.file]
    return work


def _request(file: File, partitioner: Partition, size: int) -> Request | File:
    splitter = _splitter(file, partitioner._arguments, size) if file.size > size else None
    return file if splitter is None else Request(file, splitter, size)


def _splitter(file: File, options: dict[str, Any], size: int) -> Splitter | None:
    """What cuts this file between records, if anything does."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    told = (format for format, names in _OPTIONS.items() if any(name in given for name in names))
    named = _EXTENSIONS.get(Path(file.attributes["filename"]).suffix[1:].lower())
    format = given.get("from_") or next(told, named)
    if (format, named) == ("json", "jsonl") and "from_" not in given:
        format = "jsonl"
    own = {name: given[name] for name in [*_OPTIONS.get(format or "", []), "max_item"] if name in given}
    batched: dict[str, Any] = own | {"max_size": size, "oversize": "allow"}
    match format:
        case "csv":
            return Csv(**batched)
        case "xml" if "multiple" not in given:
            return Xml(**batched)
        case "json" if "path" not in given:
            return Json(multiple="multiple" in given, **batched)
        case "json":
            # A batch of an object's members would be one record.
            return Json(multiple="multiple" in given, **own)
        # A path that one block lacks would be an error there.
        case "jsonl" if "path" not in given:
            return Lines(newline="lf", **own)
    return None


def _documents(block: Block | File) -> Iterator[tuple[Source, dict[str, Any]]]:
    """The block's records as sources that stand alone, each with the options that differ from the whole file's."""
    if isinstance(block, File):
        yield block.open(), {}
        return
    assert block.range is not None
    match block.splitter:
        case Lines():
            yield block.file.read(block.range.start, block.range.end), {"from_": "jsonl"}
        case Csv():
            yield from ((batch, {"from_": "csv", "skip_rows": 0}) for batch in block.split())
        case Xml():
            # Each parent has batches of its own, which should not each make files.
            joined = io.BytesIO()
            join_files(block.split(), joined, format="xml")
            yield joined.getvalue(), {"from_": "xml"}
        case Json() if block.splitter._arguments["path"] is None:
            yield from ((batch, {"from_": "json"}) for batch in block.split())
        case _:
            array = join(block.split(), header="[", demarcator=",", footer="]")
            yield bytes(array), {"from_": "json", "path": None, "multiple": False}


def _write(number: int, block: Block | File, partitioner: Partition, staging: Path) -> list[PartitionSummary]:
    if not staging.is_dir():
        raise FileNotFoundError(errno.ENOENT, "This worker does not share the caller's folder", os.fspath(staging))
    file, options = block if isinstance(block, File) else block.file, partitioner._arguments
    summaries = []
    for part, (source, changed) in enumerate(_documents(block)):
        prefix = f"{'part-' if options['prefix'] is None else options['prefix']}{number:06}-{part}-"
        task = partitioner.with_options(prefix=prefix, threads=options["threads"] or 1, is_piece=True, **changed)
        try:
            summaries.append(task.append(source, staging, attributes=file.attributes))
        except Error as error:
            _place(error, block)
            raise
        for reason in summaries[-1].reasons:
            _place(reason, block)
    file.check()
    return summaries


def _place(error: Error, block: Block | File) -> None:
    if isinstance(block, Block) and block.range is not None and error.offset is not None:
        error.path = block.file.path
        error.add_note(f"the position is within the block of {block.file.path} from byte {block.range.start}")


def _check_matched(
    blocks: list[Block | File], written: list[list[PartitionSummary]], partitioner: Partition, staging: Path
) -> None:
    """A block may lack a key, but a key that all lack is a typo."""
    filled = [(number, each) for number, summaries in enumerate(written) for each in summaries if each.records_out]
    if filled and (names := set.intersection(*(set(summary.unmatched) for _, summary in filled))):
        # One block, asked for just that key, raises the error that lists the fields that there are.
        name, first = min(names), filled[0][0]
        strict = partitioner.with_options(by={name: partitioner._arguments["by"][name]})
        run(lambda block: _write(first, block, strict, staging), [blocks[first]])


def _mode(files: list[File]) -> int:
    """The folder is closed to those who may not read the sources."""
    modes = [os.stat(file.path).st_mode for file in files if file.is_local]
    return 0o700 | sum(bits for bits in (0o070, 0o007) if all(mode & bits & 0o444 for mode in modes))


def _commit(staging: Path, target: Path) -> None:
    # A worker that was killed has left its unfinished files in a hidden folder.
    for entry in staging.iterdir():
        if entry.is_dir() and entry.name.startswith(".") and "=" not in entry.name:
            shutil.rmtree(entry)
    staging.rename(target)
