"""Partitions files into one Hive layout, with a task for each piece of their records."""

import errno
import itertools
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from .._errors import Error, FormatError, LimitError, UnsupportedError
from .._options import option_error
from .._partition import Partition
from .._results import PartitionSummary
from .._types import Size, Source, StrPath
from ._files import File, Paths, find
from ._pieces import Piece, cut
from ._plan import BLOCKSIZE, block_size, run

Outcome = TypeVar("Outcome")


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
    own files to it. CSV, JSON, JSON Lines and XML are cut into blocks, and any other file is one block. All blocks of a
    file are read in one way, and all outputs have one schema. The other arguments are those of `read`.

    If the run fails for its rejects, the error's `summaries` has them.
    """
    if "://" in os.fspath(folder):
        raise option_error("folder", "must be a path that all workers share, not a URL")
    if partitioner._arguments["rejects_file"] is not None:
        raise option_error("rejects_file", 'cannot be shared by tasks: use rejects="keep", and see the summaries')
    target, size = Path(folder).absolute(), block_size(blocksize)
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(folder))
    files = find(paths, attributes, storage_options)
    pieces = cut(files, partitioner, size)

    options = partitioner._arguments
    # Dask runs as many tasks as there are cores.
    task = partitioner.with_options(allow_unmatched=True, is_piece=True, threads=options["threads"] or 1)
    task = _with_one_shape(task, pieces)
    staging = target.with_name(f".{uuid4().hex}.partial")
    staging.mkdir(_mode(files), parents=True)
    try:
        written = run(lambda job: _write(job[0], job[1], task, staging), list(enumerate(pieces)))
        summaries = [summary for summaries in written for summary in summaries]
        _judge_rejects(summaries, options["max_rejects"])
        if not options["allow_unmatched"]:
            _check_matched(pieces, written, task)
        _commit(staging, target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return summaries


def _for_documents(piece: Piece, task: Partition, work: Callable[[Partition, Source], Outcome]) -> list[Outcome]:
    try:
        outcomes = [work(task.with_options(**changed), source) for source, changed in piece.documents()]
    except Error as error:
        piece.place(error)
        raise
    piece.file.check()
    return outcomes


def _with_one_shape(task: Partition, pieces: list[Piece]) -> Partition:
    """Where the outputs depend on all the records, as the columns of CSV do, the workers first find their shape."""
    readings = [piece.reading for piece in pieces]
    # Without a format for the outputs, each file keeps its own.
    tables = {reading.to for reading in readings} - {"json", "jsonl", "xml", "log"}
    if len({reading.to for reading in readings}) == 1 and tables and task._arguments["schema"] is None:
        formats = {reading.from_ for reading in readings}
        if "xml" in formats and len(formats) > 1:
            raise UnsupportedError("XML cannot be given one shape with inputs of other formats: give a schema")
        if len({(reading.from_, reading.head) for reading in readings}) > 1:
            task = task.with_options(is_mixed=True)

    def find_shapes(piece: Piece) -> list[str | None]:
        return _for_documents(piece, task, lambda own, source: own.find_shape(source, attributes=piece.file.attributes))

    found = run(find_shapes, [piece for piece in pieces if piece.reading.needs_shape or task._arguments["is_mixed"]])
    shapes = dict.fromkeys(shape for shapes in found for shape in shapes if shape is not None)
    return task.with_options(shape=list(shapes)) if shapes else task


def _write(number: int, piece: Piece, task: Partition, staging: Path) -> list[PartitionSummary]:
    if not staging.is_dir():
        raise FileNotFoundError(errno.ENOENT, "This worker does not share the caller's folder", os.fspath(staging))
    prefix, parts = task._arguments["prefix"], itertools.count()

    def append(own: Partition, source: Source) -> PartitionSummary:
        own = own.with_options(prefix=f"{'part-' if prefix is None else prefix}{number:06}-{next(parts)}-")
        summary = own.append(source, staging, attributes=piece.file.attributes)
        for reason in summary.reasons:
            piece.place(reason)
        return summary

    return _for_documents(piece, task, append)


def _judge_rejects(summaries: list[PartitionSummary], max_rejects: int | None) -> None:
    """One block may be all bad records, but the whole run may not."""
    records, rejected = sum(each.records_in for each in summaries), sum(each.rejected for each in summaries)
    error: Error
    if max_rejects is not None and rejected > max_rejects:
        error = LimitError(
            f"{rejected} of {records} records were rejected, which is more than max_rejects, {max_rejects}"
        )
        error.option = "max_rejects"
    elif rejected == records > 0:
        error = FormatError(f"every record was rejected, {rejected} in all")
    else:
        return
    error.message, error.summaries = str(error), summaries
    error.add_note(f"the first was {next(reason for each in summaries for reason in each.reasons)}")
    raise error


def _check_matched(pieces: list[Piece], written: list[list[PartitionSummary]], task: Partition) -> None:
    """A block may lack a field, but a path that no block matches is a typo."""
    filled = [
        (piece, summary)
        for piece, summaries in zip(pieces, written, strict=True)
        for summary in summaries
        if summary.records_in > summary.rejected
    ]
    if not filled or not (missing := set.intersection(*(set(summary.unmatched_paths) for _, summary in filled))):
        return
    path, (piece, summary) = min(missing), filled[0]
    if summary.unmatched_paths[0] in missing:
        # That block, read again with no allowance, raises the error that lists the fields that there are.
        strict = task.with_options(allow_unmatched=False, compress=None)
        run(lambda piece: _for_documents(piece, strict, lambda own, source: own.split(source).summary), [piece])
    error = FormatError(f"no record has {path}")
    error.message = str(error)
    raise error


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
