"""The goals, and the figures that each is judged by."""

import math
from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean
from typing import NamedTuple

from jobs import AREAS, OPTIONS, PATHS, SPLITTING
from race import Row, read

ONE, ALL = "Rust, 1 thread", "Rust"
# The runners of one job on one input at one size, by name.
Race = dict[str, Row]


def races(area: str) -> list[Race]:
    found: dict[tuple[str, ...], Race] = defaultdict(dict)
    for row in read(area):
        found[row["job"], row["input"], row["bytes"]][row["runner"]] = row
    return list(found.values())


RACES = {area: races(area) for area in AREAS}


def number(row: Row, column: str) -> float:
    """Not a number if the race failed."""
    return float(row[column] or math.nan)


def rate(row: Row) -> float:
    """In MB/s."""
    return int(row["bytes"]) / number(row, "seconds") / 1e6


class Cell(NamedTuple):
    """One of our runners in one race."""

    race: Race
    way: str

    @property
    def row(self) -> Row:
        return self.race[self.way]

    def ratio(self) -> float:
        return number(self.row, "ratio")

    def over(self, other: str, column: str = "seconds") -> float:
        """The other's figure as a multiple of ours."""
        return number(self.race[other], column) / number(self.row, column) if other in self.race else math.nan

    def over_yardstick(self, column: str) -> float:
        return self.over(self.row["beside"], column)


def cells(way: str, *jobs: str, areas: str = "whole splitting tools options dask") -> list[Cell]:
    every = (Cell(race, way) for area in areas.split() for race in RACES[area] if way in race)
    return [cell for cell in every if cell.row["job"] in jobs]


class Goal(NamedTuple):
    job: str
    beside: str
    target: float
    """What each cell must reach."""
    cells: list[Cell]
    figure: Callable[[Cell], float] = Cell.ratio
    unit: str = "x"
    is_ceiling: bool = False
    mean: float = 0
    """What the geometric mean of the cells must reach too."""
    or_memory: bool = False
    """A cell also passes at 80% of the speed at which all threads read memory."""

    def passes(self, cell: Cell) -> bool:
        is_within = self.figure(cell) <= self.target if self.is_ceiling else self.figure(cell) >= self.target
        return is_within or (self.or_memory and cell.over("memory read") >= 0.8)

    def figures(self) -> list[float]:
        return sorted(map(self.figure, self.cells))

    def is_met(self) -> bool:
        return bool(self.cells) and all(map(self.passes, self.cells)) and geometric_mean(self.figures()) >= self.mean


def beside(other: str) -> Callable[[Cell], float]:
    return lambda cell: cell.over(other)


def peak_memory(job: str, most: int, found: list[Cell]) -> Goal:
    return Goal(f"{job}, peak memory", "", most, found, lambda cell: number(cell.row, "peak_mb"), " MB", True)


def time_taken(cell: Cell) -> float:
    return 1 / cell.ratio()


def second_thread(cell: Cell) -> float:
    return cell.over(f"{cell.way}, 1 thread")


def file_size(cell: Cell) -> float:
    return 1 / cell.over_yardstick("output_mb")


def percent_received(cell: Cell) -> float:
    return number(cell.row, "output_mb") * 1e8 / int(cell.row["bytes"])


def in_rust_and_command(*jobs: str) -> list[Cell]:
    return cells(ALL, *jobs) + cells("command", *jobs)


def pushes(way: str, threads: int) -> list[Cell]:
    return cells(way, f"shuffled, threads={threads}", f"nearly ordered, threads={threads}")


VALIDATING, MARKUP, ON_DEMAND = "simdjson DOM, sonic-rs", "pugixml, quick-xml", "simdjson On-Demand"
RARE = ("delimiter ' ERROR '", "delimiter 'req=abc'")
SET_BY_COMMAND, SET_BY_PYTHON = (cells(way, "map of one field") for way in ("command", "Python"))
PARQUET = cells("command", "JSON to Parquet", "JSON Lines to Parquet", "CSV to Parquet")
PLANS = cells("Python", *(f"8 workers plan {format}" for format in ("JSON", "XML", "CSV")))
PRINTING = cells("command", "JSON to JSON Lines")
SHORT_LINES = [cell for cell in cells(ONE, "lines") if cell.row["input"] == "short-lines"]

WHOLE_JOBS = [
    Goal("JSON Lines through `cat`", "GNU parallel", 2.5, cells("command", "map through cat")),
    Goal("One nested field, by `--set`", "jq", 50, SET_BY_COMMAND),
    Goal("One nested field, from Python", "jq", 15, SET_BY_PYTHON),
    peak_memory("One nested field", 100, SET_BY_COMMAND + SET_BY_PYTHON),
    Goal("Merging edited XML", "", 1200, cells("command", "merge of edited XML"), lambda cell: rate(cell.row), " MB/s"),
    Goal(
        "Time of a nested path, `..` or a filter",
        "a plain split",
        1.5,
        in_rust_and_command(*(job.name for job in PATHS)),
        time_taken,
        is_ceiling=True,
    ),
    Goal("JSON array to Parquet", "chdb, DuckDB", 3, cells("command", "JSON to Parquet")),
    peak_memory("JSON array to Parquet", 200, cells("command", "JSON to Parquet")),
    Goal("JSON Lines to Parquet", "DuckDB", 2, cells("command", "JSON Lines to Parquet")),
    Goal("CSV to Parquet", "Polars", 1.2, cells("command", "CSV to Parquet")),
    Goal("Size of those Parquet files", "the fastest peer's", 1.2, PARQUET, file_size, is_ceiling=True),
    Goal("JSON Lines to Arrow", "pyarrow", 2, cells("Python", "JSON Lines to Arrow")),
    Goal("XML to Arrow", "xml2arrow", 3, cells("Python", "XML to Arrow")),
    Goal("Lines from bzip2", "`lbzip2 -n2`", 1, cells("command", "bzip2")),
    Goal("Lines from xz in blocks", "`xz -T2`", 1, cells("command", "xz in blocks")),
    Goal("Lines from zstd in frames", "`pzstd -p2`", 1, cells("command", "zstd in frames")),
    Goal("Lines from BGZF", "`bgzip -@2`", 1, cells("command", "BGZF")),
    Goal("Planning on 8 workers", "one worker", 5, PLANS),
    Goal("What a plan's caller receives", "the file", 1, PLANS, percent_received, "%", True),
    Goal("`.xml.bz2` to Parquet on 2 workers", "one worker", 1.7, cells("Python", "2 workers, .xml.bz2 to Parquet")),
    Goal("Text chunks", "text-splitter", 100, cells("Python", "chunks of English")),
]

SPLITS = [
    Goal("JSON, 1 thread", ON_DEMAND, 2, cells(ONE, "JSON beside On-Demand")),
    Goal("JSON from a file, 1 thread", ON_DEMAND, 2, cells(ONE, "JSON file beside On-Demand")),
    Goal("JSON", ON_DEMAND, 2, cells(ALL, "JSON beside On-Demand")),
    Goal("JSON, 1 thread", VALIDATING, 1.3, cells(ONE, "JSON"), mean=2.5),
    Goal("JSON", VALIDATING, 2.5, cells(ALL, "JSON"), mean=5),
    Goal("JSON, not validated, 1 thread", "sonic-rs unchecked", 1.1, cells(ONE, "JSON, not validated")),
    *(
        Goal(f"{format} from a file", "one thread", 1.7, in_rust_and_command(f"{format} from a file"), second_thread)
        for format in ("JSON", "XML", "CSV")
    ),
    Goal("XML, 1 thread", MARKUP, 2, cells(ONE, "XML")),
    Goal("XML, 1 thread", "expat", 10, cells(ONE, "XML"), beside("expat")),
    Goal("XML", MARKUP, 2, cells(ALL, "XML")),
    Goal("CSV, 1 thread", "simd-csv", 1.2, cells(ONE, "CSV")),
    Goal("CSV", "simd-csv", 2.2, cells(ALL, "CSV")),
    Goal("Lines and delimiters, 1 thread", "memchr, memmem", 1.5, cells(ONE, "lines", "delimiter")),
    Goal("Short lines, 1 thread", "memchr", 2, SHORT_LINES),
    Goal("Rare delimiters, 1 thread", "memmem", 1, cells(ONE, *RARE)),
    Goal("Lines and delimiters", "memchr, memmem", 2.5, cells(ALL, "lines", "delimiter", *RARE), or_memory=True),
    Goal(
        "200 bytes through `items`",
        "each format's peer",
        1,
        cells(ALL, *(job.name for job in SPLITTING if job.name.startswith("items"))),
    ),
    Goal(
        "Compressed input",
        "the decompressor alone",
        0.9,
        cells(ALL, *(f"stream of {codec}" for codec in ("gzip", "zstd", "bzip2", "xz"))),
    ),
    Goal("Defragmenter, 1 thread", "DashMap", 1, pushes("push", 1) + pushes("push_many", 1)),
    Goal("Defragmenter's `push`", "DashMap", 2, pushes("push", 2)),
    Goal("`split lines -o`", "GNU split", 2, cells("command", "lines to a folder")),
    Goal("`merge -o`", "cat", 1, cells("command", "merge of a folder")),
    Goal("`split json --print`", "DuckDB", 10, PRINTING),
    Goal("`split json --print`, less memory", "DuckDB", 10, PRINTING, lambda cell: cell.over_yardstick("peak_mb")),
    Goal("`split csv -o`, `partition`", "xan", 3, cells("command", "CSV to a folder", "partition of CSV")),
    Goal("`partition` of JSON Lines", "DuckDB", 5, cells("command", "partition of JSON Lines")),
    Goal("zip", "zip, unzip", 2, cells("command", "zip", "unzip")),
    Goal("tar", "GNU tar", 1, cells("command", "tar", "untar")),
    Goal("Python `split`, lines", "stringzilla", 2, cells("Python", "Python lines")),
    Goal("Python `split`, JSON", "msgspec.Raw", 4, cells("Python", "Python JSON")),
    Goal("Python `split`, XML", "lxml iterparse", 25, cells("Python", "Python XML")),
    Goal("Python iteration", "bytes.splitlines", 1, cells("Python", "iteration")),
    Goal(
        "Time with an option that has no stated cost",
        "the job without",
        2,
        in_rust_and_command(*(job.name for job in OPTIONS if not job.reason)),
        time_taken,
        is_ceiling=True,
    ),
]

GOALS = WHOLE_JOBS + SPLITS
