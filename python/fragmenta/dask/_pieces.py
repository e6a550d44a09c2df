"""Cuts a file of records into pieces that each read as the whole file would."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from .._errors import Error
from .._files import join_files
from .._formats import Csv, Json, Lines, Xml
from .._mergers import join
from .._partition import Partition
from .._splitters import Splitter
from .._types import Source
from ._files import File
from ._plan import Block, Request, plan, run

# The options of a partitioner that the splitter of each format takes too.
_SPLITTER_OPTIONS = {
    "csv": ["quote", "escape", "skip_rows"],
    "json": ["path", "allow_nan", "multiple"],
    "xml": ["element", "depth"],
}


@dataclass(frozen=True)
class Reading:
    """What the start of a file has settled for all of it. The fields are those of `record::Reading` in Rust."""

    from_: str
    to: str
    options: dict[str, bytes]
    can_be_cut: bool
    needs_shape: bool
    head: bytes

    @property
    def dialect(self) -> dict[str, Any]:
        return {"delimiter": self.options["delimiter"], "header_rows": int(self.options["header_rows"])}


@dataclass(frozen=True)
class Piece:
    """What one task partitions: a block of a file or, without one, all of it."""

    file: File
    reading: Reading
    block: Block | None

    def documents(self) -> Iterator[tuple[Source, dict[str, Any]]]:
        """The records as sources that stand alone, each with the options that differ from the whole file's."""
        block, reading = self.block, self.reading
        if block is None:
            yield self.file.open(), {}
            return
        assert block.range is not None
        as_json = {"from_": reading.from_, "to": reading.to}
        match block.splitter:
            case Lines():
                yield bytes(join(block.split(), demarcator="")), as_json
            case Csv():
                yield from ((batch, {"from_": "csv", "skip_rows": 0, **reading.dialect}) for batch in block.split())
            case Xml():
                # Each parent has batches of its own, which should not each make files.
                joined = io.BytesIO()
                join_files(block.split(), joined, format="xml")
                yield joined.getvalue(), {"from_": "xml"}
            case Json() if block.splitter._arguments["path"] is None:
                yield from ((batch, as_json) for batch in block.split())
            case _ if "path" in reading.options:
                batches = join(block.split(), demarcator="\n")
                yield bytes(batches), as_json | {"path": reading.options["path"].decode(), "multiple": True}
            case _:
                array = join(block.split(), header="[", demarcator=",", footer="]")
                yield bytes(array), as_json | {"path": None, "multiple": False}

    def place(self, error: Error) -> None:
        """Says in an error which block its position counts from."""
        if self.block is not None and self.block.range is not None and error.offset is not None:
            error.path = self.file.name
            error.add_note(f"the position is within the block of {self.file.name} from byte {self.block.range.start}")


def cut(files: list[File], partitioner: Partition, size: int) -> list[Piece]:
    """The pieces of all the files, in order."""

    def settle(file: File) -> Piece:
        file = file.pinned()
        return Piece(file, Reading(**partitioner._inner.find_reading(file.open())), None)

    wholes = run(settle, files)
    requests = {
        number: Request(whole.file, splitter, size)
        for number, whole in enumerate(wholes)
        if whole.reading.can_be_cut
        if (splitter := _splitter(whole.reading, partitioner._arguments, size)) is not None
    }
    plans = dict(zip(requests, plan(list(requests.values()), size), strict=True))
    pieces = []
    for number, whole in enumerate(wholes):
        blocks = plans.get(number, [])
        pieces += [replace(whole, block=block) for block in blocks] if len(blocks) > 1 else [whole]
    return pieces


def _splitter(reading: Reading, options: dict[str, Any], size: int) -> Splitter | None:
    """What cuts the file between records, if anything does."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    own = {name: given[name] for name in [*_SPLITTER_OPTIONS.get(reading.from_, []), "max_item"] if name in given}
    batched: dict[str, Any] = own | {"max_size": size, "oversize": "allow"}
    match reading.from_:
        case "csv":
            return Csv(**batched, **reading.dialect)
        case "xml" if "multiple" not in given:
            return Xml(**batched)
        case "json" if "path" not in given or "path" in reading.options:
            return Json(**batched)
        case "json":
            return Json(**own)
        # A path that one block lacks would be an error there.
        case "jsonl" if "path" not in given:
            return Lines(newline="lf", **own)
    return None
