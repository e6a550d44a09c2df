"""Merging one set, and the mergers, which hold fragments between calls. Threads may share a merger."""

import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias, Unpack

from . import _native
from ._errors import Rejected, Unmerged
from ._native import Fragment, Merged, Partial, PartialDocument
from ._options import arguments, encode, option_error, pairs
from ._types import Merging, Oversize, Seconds, Size, StrPath

DocumentOutcome: TypeAlias = Merged | PartialDocument | Unmerged | Rejected


def merge(fragments: Iterable[Fragment], **options: Unpack[Merging]) -> Merged:
    """Merges one whole set, in any order. Fragments from a split are restored, and those made by hand concatenated.

    - `header`, `demarcator`, `footer` (or `header_file` and so on): join whole fragments with these, without the gaps.
    - `format`: `"concat"`, or an archive with an entry for each fragment, which takes `level`, `keep_path`, `threads`.
    - `attribute_strategy`: keep the attributes `"common"` to all fragments, or those with a `"unique"` value.
    """
    return _native.merge(fragments, encode(options))


def join(fragments: Iterable[Fragment], **options: Unpack[Merging]) -> Merged:
    """Joins any whole fragments in the order given, whatever their sets. The options are those of `merge`."""
    return _native.join(fragments, encode(options))


def _ahead(now: float | None) -> float:
    if now is None:
        return 0.0
    ahead = now - time.monotonic()
    # The wall clock is decades ahead, and would make everything old at once.
    if abs(now - time.time()) < 86_400 < ahead:
        raise option_error("now", "must be a time of time.monotonic(), not of time.time()")
    return ahead


class Defragmenter:
    """Takes fragments of many sets, in any order, and merges each set once it is complete. It never drops one itself.

    - `timeout`: the age at which `expire` hands a set over.
    - `max_sets`, `max_bytes`: a fragment that would pass this many open sets, or held bytes, is rejected as `full`, or
      as `too_large` if its own set is over `max_bytes`. One that completes its set is always taken. `max_bins` is the
      deprecated name of `max_sets`.
    - `remember`: how many merged sets are known, so that their fragments are rejected as late. The default is 65,536.

    The other options are those of `merge`.
    """

    def __init__(
        self,
        *,
        timeout: Seconds | None = None,
        max_sets: int | None = None,
        max_bytes: Size | None = None,
        remember: int | None = None,
        max_bins: int | None = None,
        **options: Unpack[Merging],
    ) -> None:
        if max_bins is not None:
            warnings.warn("a Defragmenter's max_bins is now called max_sets", DeprecationWarning, stacklevel=2)
        self._inner = _native.Defragmenter(encode(arguments(locals())))

    def push(self, fragment: Fragment) -> Merged | None:
        """The merged set, if this fragment completes one. An identical retry is dropped.

        Raises `Rejected` if the fragment is not taken, and `Unmerged` if its set is complete but cannot be merged.
        """
        return self._inner.push(fragment)

    def push_many(self, fragments: Iterable[Fragment]) -> list[Merged | Rejected | Unmerged]:
        """Pushes each, and lists what `push` would have returned or raised, less each `None`."""
        return self._inner.push_many(fragments)

    def held_bytes(self) -> int:
        """The bytes that the open sets hold, with their gaps, wrappers and attributes."""
        return self._inner.held_bytes()

    def checkpoint(self) -> bytes:
        """The open sets and the identifiers of the merged ones, in a stored form that `resume` takes back."""
        return self._inner.checkpoint()

    def resume(self, checkpoint: bytes | bytearray | memoryview) -> list[Merged | Rejected | Unmerged]:
        """Takes back a checkpoint, whole, even past the limits. A damaged one raises, and changes nothing.

        The result is as for `push_many`. It is empty unless some of the sets are known here already, or another
        thread was merging one while the checkpoint was made.
        """
        return self._inner.resume(checkpoint)

    def missing(self, identifier: str) -> list[range] | None:
        """The indexes that an open set still lacks. Without a count, the last range stops at `2**64 - 1`."""
        return self._inner.missing(identifier)

    def identifiers(self) -> list[str]:
        """The open sets."""
        return self._inner.identifiers()

    def expire(self, now: float | None = None) -> list[Partial]:
        """Hands over the sets older than `timeout`. `now` is a time of `time.monotonic()`."""
        return self._inner.expire(_ahead(now))

    def evict(self) -> Partial | None:
        """Hands over the oldest set."""
        return self._inner.evict()

    def drain(self) -> list[Partial]:
        """Hands over every set."""
        return self._inner.drain()


class Reassembler:
    """Puts one set of `Segments` together in a file, in any order, and keeps none of them in memory.

    The file gets its name when it is complete, and only with `replace` in place of another. `segment_size` places
    fragments that were made by hand. `sync` waits for the disk, and `mode` is the Unix permissions.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        segment_size: Size | None = None,
        replace: bool = False,
        sync: bool = False,
        mode: int | None = None,
    ) -> None:
        size = None if segment_size is None else _native.parse_size(segment_size)
        self._inner = _native.Reassembler(path, size, encode({"replace": replace, "sync": sync, "mode": mode}))

    def push(self, fragment: Fragment) -> bool:
        """Writes a segment, and says whether it completed the file. Raises `Rejected` if it has no place there."""
        return self._inner.push(fragment)

    def missing(self) -> list[range]:
        """The indexes that have not come. Without a count, the last range stops at `2**64 - 1`."""
        return self._inner.missing()

    @property
    def is_complete(self) -> bool:
        """Whether the file is whole, and has its name."""
        return self._inner.is_complete()


class BinPacker:
    """Gathers any fragments into bins, and merges each bin as it leaves. The defaults are NiFi's.

    - `correlation`: only fragments with the same value of this attribute share a bin.
    - `max_entries` (1,000), `max_size`: a bin that is full leaves at once.
    - `oversize`: a fragment over `max_size` is merged alone, or with `"error"` handed back as `Unmerged`.
    - `min_entries` (1), `min_size`, `max_age`: `poll` releases a bin that has both minimums, or is this old.
    - `max_bins` (5): one more forces the oldest out.
    - `end_on`, an attribute and its value, or `end_when`, a test: such a fragment ends its group's bins, and goes where
      `ending` says.

    The other options are those of `merge`. `now` is a time of `time.monotonic()`.
    """

    def __init__(
        self,
        *,
        correlation: str | None = None,
        min_entries: int | None = None,
        max_entries: int | None = None,
        min_size: Size | None = None,
        max_size: Size | None = None,
        oversize: Oversize = "allow",
        max_age: Seconds | None = None,
        max_bins: int | None = None,
        end_on: tuple[str, str] | None = None,
        end_when: Callable[[Fragment], object] | None = None,
        ending: Literal["last", "first", "alone"] = "last",
        **options: Unpack[Merging],
    ) -> None:
        given = arguments(locals()) | {"end_when": None}
        if end_on is not None:
            if not isinstance(end_on, tuple | list) or len(end_on) != 2:
                raise option_error("end_on", "must be an attribute and its value")
            [given["end_on"]] = pairs("end_on", dict([end_on]))
        self._inner = _native.BinPacker(encode(given))
        self._end_when = end_when

    def push(self, fragment: Fragment, now: float | None = None) -> list[Merged | Unmerged]:
        """Takes a fragment, and releases the bins that it fills, ends or forces out."""
        return self._inner.push(fragment, bool(self._end_when and self._end_when(fragment)), _ahead(now))

    def poll(self, now: float | None = None) -> list[Merged | Unmerged]:
        """Releases the bins that have both minimums or are older than `max_age`, oldest first."""
        return self._inner.poll(_ahead(now))

    def drain(self) -> list[Merged | Unmerged]:
        """Releases every bin, oldest first."""
        return self._inner.drain()

    @property
    def open_bins(self) -> int:
        """The number of bins that it holds."""
        return self._inner.open_bins()


class DocumentMerger:
    """Puts derived content back into the JSON document of its set.

    - `container_attribute` (`container.id`): the attribute that names a fragment's container.
    - `id_field`, `representations_field`, `metadata_field`, `data_field`, `encoding_field`: the members' names.
    - `metadata_key`: sets the content under this key of the metadata, and does not append it to the representations.
    - `charset`, `binary`: how derived content is read. By default its `mime.type` says whether it is binary.
    - `include`: leaves out the derived fragments that fail this test. If it raises, the set is `Unmerged`.
    - `timeout`, `remember`: as for `Defragmenter`. `max_bins`: one more set forces the oldest out.
    """

    def __init__(
        self,
        *,
        container_attribute: str | None = None,
        id_field: str | None = None,
        representations_field: str | None = None,
        metadata_field: str | None = None,
        data_field: str | None = None,
        encoding_field: str | None = None,
        metadata_key: str | None = None,
        charset: str | None = None,
        binary: bool | None = None,
        include: Callable[[Fragment], object] | None = None,
        timeout: Seconds | None = None,
        max_bins: int | None = None,
        remember: int | None = None,
    ) -> None:
        options = encode(arguments(locals()) | {"include": None})
        self._test = None if include is None else _Test(include)
        self._inner = _native.DocumentMerger(options, self._test)

    def _settle(self, outcomes: list[Any]) -> list[DocumentOutcome]:
        return outcomes if self._test is None else [self._test.settle(outcome) for outcome in outcomes]

    def push(self, fragment: Fragment) -> list[DocumentOutcome]:
        """Takes a fragment, and lists what leaves: its set, one that it forces out, or the fragment itself."""
        return self._settle(self._inner.push(fragment))

    def missing(self, identifier: str) -> list[range] | None:
        """The indexes that an open set still lacks."""
        return self._inner.missing(identifier)

    def identifiers(self) -> list[str]:
        """The open sets."""
        return self._inner.identifiers()

    def expire(self, now: float | None = None) -> list[DocumentOutcome]:
        """Hands over the sets older than `timeout`. `now` is a time of `time.monotonic()`."""
        return self._settle(self._inner.expire(_ahead(now)))

    def evict(self) -> DocumentOutcome | None:
        """Hands over the oldest set."""
        return next(iter(self._settle(self._inner.evict())), None)

    def drain(self) -> list[DocumentOutcome]:
        """Hands over every set."""
        return self._settle(self._inner.drain())


class _Test:
    """A test that may raise. The library's cannot, so an exception waits here until its set leaves."""

    def __init__(self, test: Callable[[Fragment], object]) -> None:
        self._test = test
        self._raised: dict[str, BaseException] = {}

    def __call__(self, fragment: Fragment) -> bool:
        try:
            return bool(self._test(fragment))
        except BaseException as error:
            self._raised.setdefault(fragment.identifier, error)
            return False

    def settle(self, outcome: DocumentOutcome) -> DocumentOutcome:
        if isinstance(outcome, Rejected):
            return outcome
        held = outcome.document if isinstance(outcome, PartialDocument) else outcome
        if (
            not self._raised
            or not held.fragments
            or not (cause := self._raised.pop(held.fragments[0].identifier, None))
        ):
            return outcome
        failed = Unmerged(message := f"include raised {cause!r}")
        failed.message, failed.__cause__, failed.fragments, failed.strays = message, cause, held.fragments, held.strays
        failed.reason = getattr(outcome, "reason", None)
        failed.attributes = {
            "eviction.reason": held.attributes.get("eviction.reason", ""),
            "eviction.explanation": message,
        }
        return failed
