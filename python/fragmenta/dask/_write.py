# mypy: disable-error-code="no-untyped-call, attr-defined"
"""Restores one document from a bag, a few partitions at a time."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

import dask
from dask.bag import Bag
from dask.base import get_scheduler

from .._native import Fragment, Restorer
from .._options import option_error
from .._splitters import Splitter
from .._types import Buffer, Size, StrPath, Target
from ._files import File, find
from ._plan import BLOCKSIZE, Request, block_size, plan, run
from ._read import bag_of

Edit: TypeAlias = Callable[[Fragment], Buffer | str | Fragment]
# The most fragments in one pickle.
_BUNDLE = 1024


def write(bag: Bag, target: Target) -> None:
    """Restores the one set in a bag, with its edits and skips, to a path or a binary file object of the caller's.

    The workers compute the partitions a little ahead, and the caller fetches one at a time, so nobody holds the
    document. A file appears whole or not at all. Fragments that are out of order are held until their turn.
    """
    client = getattr(get_scheduler(collections=[bag]), "__self__", None)
    with Restorer(target) as restorer:
        if bag.npartitions == 1 and not _is_persisted(bag, client):
            # One partition may be a stream of any size, so it must not become a list on its way here.
            bag.map_partitions(partial(_push, restorer)).compute(scheduler="synchronous")
            return
        for partition in _in_turn(bag, client):
            _push(restorer, partition)


def map(
    path: StrPath,
    splitter: Splitter,
    target: Target,
    function: Edit,
    *,
    blocksize: Size = BLOCKSIZE,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """`Splitter.map` on the workers: splits one file, calls `function` on each fragment, and restores the document.

    The function gives bytes, text or a fragment. The other arguments are those of `read` and `write`. A file that is
    one block, or has no items, is mapped by the caller alone.
    """
    files, size = find(path, None, storage_options), block_size(blocksize)
    if len(files) > 1:
        raise option_error("path", f"must match one file, not {len(files)}")
    [file] = run(File.pinned, files)
    [blocks] = plan([Request(file, splitter, size)], size)
    if len(blocks) > 1:
        write(bag_of(blocks).map(partial(_edited, function)), target)
    else:
        splitter.map(file.open(), target, function)


def _edited(function: Edit, fragment: Fragment) -> Fragment:
    result = function(fragment)
    if result is None:
        raise TypeError("the function returned None: return the fragment to keep it, or fragment.skip() to remove it")
    if isinstance(result, Fragment):
        return result
    return fragment.replace(result.encode() if isinstance(result, str) else result)


def _push(restorer: Restorer, fragments: Iterable[Fragment]) -> list[None]:
    for fragment in fragments:
        if not isinstance(fragment, Fragment):
            raise TypeError(f"the bag must hold fragments, not {type(fragment).__name__}: see Fragment.replace")
        restorer.push(fragment)
    return []


def _is_persisted(bag: Bag, client: Any) -> bool:
    if client is None:
        return False
    from distributed import futures_of

    return bool(futures_of(bag))


def _bundled(partition: Iterable[Fragment]) -> list[bytes]:
    """Dask looks at each element of a list that it sends, which costs several times as much as pickling the list."""
    remaining = iter(partition)
    return [pickle.dumps(bundle) for bundle in iter(lambda: list(islice(remaining, _BUNDLE)), [])]


def _in_turn(bag: Bag, client: Any) -> Iterator[Iterable[Fragment]]:
    """Each partition in order, whole or in pieces. `client` is that of a cluster, if there is one."""
    if client is None:
        partitions, step = bag.to_delayed(), os.cpu_count() or 1
        for first in range(0, len(partitions), step):
            yield from dask.compute(*partitions[first : first + step], scheduler=get_scheduler(collections=[bag]))
        return
    # A finished partition waits on its worker. Each submission walks the whole graph, so they go in groups.
    partitions = bag.map_partitions(_bundled).to_delayed()
    step = max(1, sum(client.nthreads().values()))
    waiting: deque[Any] = deque()
    for first in range(0, len(partitions), step):
        waiting += client.compute(partitions[first : first + step])
        while len(waiting) > step:
            yield from (pickle.loads(bundle) for bundle in waiting.popleft().result())
    while waiting:
        yield from (pickle.loads(bundle) for bundle in waiting.popleft().result())
