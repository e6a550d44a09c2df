# mypy: disable-error-code="no-untyped-call, attr-defined"
"""Reads files as a bag of fragments, with a task for each range of each file's plan."""

from collections.abc import Iterable, Mapping
from typing import Any

from dask.bag import Bag, from_sequence
from dask.sizeof import sizeof

from .._native import Fragment, Fragments
from .._splitters import Splitter
from .._types import Size
from ._files import File, Paths, find
from ._plan import BLOCKSIZE, Block, Request, block_size, plan, run


@sizeof.register(Fragment)  # type: ignore[untyped-decorator]
def _weight(fragment: Fragment) -> int:
    """Dask places and spills data by its size, and would see only the handle."""
    return fragment.__sizeof__() + len(fragment)


@sizeof.register(Fragments)  # type: ignore[untyped-decorator]
def _estimated_weight(fragments: Fragments) -> int:
    step = len(fragments) // 16 + 1
    return step * sum(map(_weight, fragments[::step]))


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
    An archive is one partition, and so is a compressed file that has no blocks or members to start at.

    All the workers plan the files during this call, which reads them once. To change one afterwards is an error.
    """
    size = block_size(blocksize)
    files = run(File.pinned, find(paths, attributes, storage_options))
    plans = plan([Request(file, splitter, size) for file in files], size)
    return bag_of([block for blocks in plans for block in blocks])


def bag_of(blocks: list[Block]) -> Bag:
    bag: Bag = from_sequence(blocks, partition_size=1).map_partitions(_split)
    return bag


def _split(partition: Iterable[Block]) -> Iterable[Fragment]:
    [block] = partition
    return block.split()
