# mypy: disable-error-code="no-untyped-call, attr-defined"
"""Reads files as a bag of fragments, with a task for each range of each file's plan."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import dask
from dask.bag import Bag, from_sequence
from dask.sizeof import sizeof

from .._formats import Archive, Segments
from .._native import Fragment, Fragments, SourceRange, parse_size
from .._options import option_error
from .._splitters import Splitter
from .._types import Size
from ._files import File, Paths, find

BLOCKSIZE = "64MiB"

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@sizeof.register(Fragment)  # type: ignore[untyped-decorator]
def _weight(fragment: Fragment) -> int:
    """Dask places and spills data by its size, and would see only the handle."""
    return fragment.__sizeof__() + len(fragment)


@sizeof.register(Fragments)  # type: ignore[untyped-decorator]
def _estimated_weight(fragments: Fragments) -> int:
    step = len(fragments) // 16 + 1
    return step * sum(map(_weight, fragments[::step]))


@dataclass(frozen=True)
class Streamed:
    """A partition that may not fit in memory: each pass over it reads its file again.

    It is no iterator because Dask may hand one partition to several tasks, and all but the first would find it empty.
    """

    file: File
    splitter: Splitter

    def __iter__(self) -> Iterator[Fragment]:
        splitter = self.splitter if isinstance(self.splitter, Segments) else self.splitter.with_options(restorable=True)
        yield from splitter.stream(self.file.open())
        self.file.check()


@dataclass(frozen=True)
class Block:
    """What one task splits: a range of a file or, without one, all of it as a stream."""

    file: File
    splitter: Splitter
    range: SourceRange | None

    def count(self) -> int:
        assert self.range is not None
        return self.splitter.count_range(self.file.open(), self.range)

    def split(self) -> Iterable[Fragment]:
        if self.range is not None:
            return self.splitter.split_range(self.file.open(), self.range)
        # Dask's reductions need to know an empty partition, and can tell only by a length.
        streamed = Streamed(self.file, self.splitter)
        return streamed if any(streamed) else []


def read(
    paths: Paths,
    splitter: Splitter,
    *,
    blocksize: Size = BLOCKSIZE,
    attributes: Mapping[str, str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Bag:
    """A bag of the fragments that `splitter` finds in each file, in order. Each file is a set with its own identifier.

    `paths` are files, globs or fsspec URLs, for which `storage_options` has the credentials. The fragments inherit
    `attributes`. Each of the bag's partitions is about `blocksize` bytes of one file, and its worker reads only those.
    A compressed file or an archive is one partition.

    The files are planned on the workers during this call, which reads them once. To change one afterwards is an error.
    """
    size = block_size(blocksize)
    plans = run(lambda file: plan(file.pinned(), splitter, size, size), find(paths, attributes, storage_options))
    counts = iter(run(Block.count, [block for blocks in plans if _needs_count(blocks) for block in blocks]))
    numbered = [block for blocks in plans for block in (_number(blocks, counts) if _needs_count(blocks) else blocks)]
    bag: Bag = from_sequence(numbered, partition_size=1).map_partitions(_split)
    return bag


def block_size(blocksize: Size) -> int:
    size = parse_size(blocksize)
    if size == 0:
        raise option_error("blocksize", "must be at least 1")
    return size


def run(work: Callable[[Job], Outcome], jobs: list[Job]) -> list[Outcome]:
    """Has a task do each job, and waits for them all."""
    task = dask.delayed(work, pure=False)
    # Dask would take a dataclass apart to look for collections in it.
    return list(dask.compute(*(task(dask.delayed(job, traverse=False)) for job in jobs)))


def plan(file: File, splitter: Splitter, size: int, most_held: int) -> list[Block]:
    """Cuts a file into blocks of about `size`. One that cannot be cut is streamed if it is over `most_held` bytes."""
    ranges = [] if isinstance(splitter, Archive) else splitter.plan(file.open(), size)
    if not ranges or (ranges[0].is_whole and file.size > most_held):
        return [Block(file, splitter, None)]
    # Dask runs as many tasks as there are cores.
    alone = splitter.with_options(threads=splitter._arguments.get("threads") or 1)
    return [Block(file, alone, range) for range in ranges]


def _split(partition: Iterable[Block]) -> Iterable[Fragment]:
    [block] = partition
    return block.split()


def _needs_count(blocks: list[Block]) -> bool:
    return blocks[0].range is not None and blocks[0].range.needs_count


def _number(blocks: list[Block], counts: Iterator[int]) -> list[Block]:
    ranges = SourceRange.number([block.range for block in blocks if block.range], [next(counts) for _ in blocks])
    return [replace(block, range=range) for block, range in zip(blocks, ranges, strict=True)]
