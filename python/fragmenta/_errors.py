"""The exceptions. Trouble with a file is the usual `OSError`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from ._native import Fragment

if TYPE_CHECKING:
    from ._results import PartitionSummary


class Error(Exception):
    """The base of fragmenta's errors. It prints as `orders.json:3:17: expected ',' or ']' (byte 88)`."""

    __module__ = "fragmenta"

    message: str = ""
    """The cause, without the place and the hint."""
    hint: str | None = None
    """What can be done about it."""
    option: str | None = None
    """The option that has a bad value, or whose limit was passed."""
    path: str | None = None
    """The file that it is about."""
    offset: int | None = None
    """The first byte of the offending token, from 0, or the input's length where it ends too soon."""
    line: int | None = None
    """The line of `offset`, from 1."""
    column: int | None = None
    """The column of `offset`, in bytes from 1."""
    fragments: Sequence[Fragment] = ()
    """Fragments that the failing call hands over, so that they are not lost."""
    summaries: Sequence["PartitionSummary"] = ()
    """Those of a run on Dask that failed for its rejects, which they have."""


class FormatError(Error, ValueError):
    """The input is broken, cut off, or lacks what was asked for."""

    __module__ = "fragmenta"


class LimitError(FormatError):
    """The input passes a limit, such as `max_item` or `max_size`."""

    __module__ = "fragmenta"


class UnsupportedError(FormatError):
    """The input may be valid, but cannot be split safely."""

    __module__ = "fragmenta"


class OptionError(Error, ValueError):
    """An option has a bad value, or contradicts another. The message starts with its name."""

    __module__ = "fragmenta"


class MergeError(Error, ValueError):
    """Fragments are missing, changed, or do not belong together."""

    __module__ = "fragmenta"


class Rejected(Error):
    """A fragment that a merger did not take. Its set goes on."""

    __module__ = "fragmenta"

    fragment: Fragment
    """The fragment, as it was given."""
    reason: Literal["out_of_range", "count_mismatch", "conflict", "late", "full", "too_large", "misfit"]
    """Why it was not taken."""


class Unmerged(MergeError):
    """A set that could not be merged, as when an edit does not parse. `fragments` is what it held."""

    __module__ = "fragmenta"

    strays: Sequence[Fragment] = ()
    """Fragments that a late count put out of range, and pieces that make no whole fragment."""
    reason: str | None = None
    """Why the set was closed, if it was not complete."""
    attributes: Mapping[str, str]
    """`eviction.reason`, and the error as `eviction.explanation`."""
