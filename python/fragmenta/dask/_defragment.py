# mypy: disable-error-code="no-untyped-call, attr-defined"
"""Shuffles fragments so that each set meets on one worker, and merges it there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import TypeAlias, Unpack

from dask.bag import Bag

from .._errors import Rejected, Unmerged
from .._mergers import Defragmenter
from .._native import Fragment, Merged
from .._types import Merging


@dataclass(frozen=True)
class Complete:
    """A merged set. Unlike `Merged`, it can leave its worker."""

    identifier: str
    content: bytes = field(repr=False)
    count: int
    """The number of fragments in it."""
    attributes: dict[str, str]
    """The attributes that were kept, with `merge.count`."""
    strays: list[Fragment]
    """Fragments that a late count put out of range. They are not in the content."""

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + len(self.content)


@dataclass(frozen=True)
class Incomplete:
    """A set of which the bag lacks some fragments. Unlike `Partial`, it can leave its worker."""

    identifier: str
    fragments: list[Fragment] = field(repr=False)
    """Those that the bag has, in order."""
    missing: list[range]
    """The indexes of the others. Without a count, the last range stops at `2**64 - 1`."""
    count: int | None
    """The size of the whole set, if a fragment told it."""
    strays: list[Fragment]
    """Fragments that a late count put out of range."""

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + sum(map(len, self.fragments))


Outcome: TypeAlias = Complete | Incomplete | Rejected | Unmerged
# An identifier, and its fragments from one partition.
Share: TypeAlias = tuple[str, list[Fragment]]


def defragment(bag: Bag, **options: Unpack[Merging]) -> Bag:
    """Merges the sets in a bag of fragments, which may be in any order and on any workers.

    The result is a bag with a `Complete`, an `Incomplete` or an `Unmerged` for each set, and a `Rejected` for each
    fragment that has no place in its set. Only identical copies are dropped. A set must fit in a worker's memory.
    The options are those of `merge`.
    """
    # A bad option raises here, and not after the shuffle.
    Defragmenter(**options)
    sets = bag.map_partitions(_shares).groupby(itemgetter(0), shuffle="tasks")
    outcomes: Bag = sets.map_partitions(partial(_merge, options))
    return outcomes


def _shares(fragments: Iterable[Fragment]) -> list[Share]:
    """The shuffle costs something for each element, so a set's fragments travel together."""
    shares = defaultdict(list)
    for fragment in fragments:
        if not isinstance(fragment, Fragment):
            raise TypeError(f"the bag must hold fragments, not {type(fragment).__name__}: see Fragment.replace")
        shares[fragment.identifier].append(fragment)
    return list(shares.items())


def _merge(options: Merging, sets: Iterable[tuple[str, list[Share]]]) -> list[Outcome]:
    merger = Defragmenter(**options)
    outcomes: list[Outcome] = []
    for _, shares in sets:
        outcomes += _report(merger.push_many(fragment for _, share in shares for fragment in share))
    return outcomes + [
        Incomplete(left.identifier, left.fragments, left.missing, left.count, left.strays) for left in merger.drain()
    ]


def _report(pushed: list[Merged | Rejected | Unmerged]) -> Iterator[Outcome]:
    """What became of one set. A copy that follows its last fragment is late to the merger, but here order is chance."""
    held: dict[int, Fragment] = {}
    for position, outcome in enumerate(pushed, 1):
        if isinstance(outcome, Rejected):
            if not _is_copy(outcome.fragment, held.get(outcome.fragment.index)):
                yield outcome
            continue
        if position < len(pushed):
            held = {fragment.index: fragment for fragment in outcome.fragments}
        if isinstance(outcome, Merged):
            yield Complete(outcome.identifier, bytes(outcome), outcome.count, outcome.attributes, outcome.strays)
        else:
            yield outcome


def _is_copy(fragment: Fragment, first: Fragment | None) -> bool:
    return first is not None and first.pack() == fragment.pack()
