"""What the runners in Python make of their results. The runners of a race must agree on each name that they share."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

CHUNK_SIZE = 2000
Options = dict[str, Any]
Answer = dict[str, Any]
# The work that is timed, and what makes an answer of its result.
Task = tuple[Callable[[], Any], Callable[[Any], Answer]]


def total_length(items: Iterable[Any]) -> int:
    total = 0
    for item in items:
        total += len(item)
    return total


def counted(count: int) -> Answer:
    return {"count": count}


def sized(total: int) -> Answer:
    return {"bytes": total}


def listed(items: Any) -> Answer:
    return counted(len(items))


def copied(items: list[bytes]) -> Answer:
    return listed(items) | sized(total_length(items))


def merged(content: Any) -> Answer:
    return {"crc": zlib.crc32(content)}


def written(_: object) -> Answer:
    """`race.py` digests the files."""
    return {}


def chunked(chunks: list[str]) -> Answer:
    """Chunkers may choose different boundaries. They must keep to the size, and lose nothing."""
    assert max(map(len, chunks)) <= CHUNK_SIZE
    return merged("".join(chunks).encode())


def tabled(table: Any) -> Answer:
    """The rows of an Arrow table, and sums of two columns. Peers give the others types and names of their own."""
    from pyarrow import compute

    answer = counted(table.num_rows) | {"ids": compute.sum(table["id"]).as_py()}
    if "note" in table.schema.names:
        answer["notes"] = compute.sum(compute.binary_length(table["note"])).as_py()
    return answer
