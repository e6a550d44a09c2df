"""The goals, as ratios that `publish.py` works out from the figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import geometric_mean
from typing import NamedTuple

from jobs import AREAS, OPTIONS
from race import SMALL, Row, read

ONE, ALL = "Rust, 1 thread", "Rust"
# The runners of one job on one input at one size, by name.
Race = dict[str, Row]


def races(area: str) -> list[Race]:
    found: dict[tuple[str, ...], Race] = defaultdict(dict)
    for row in read(area):
        found[row["job"], row["input"], row["bytes"]][row["runner"]] = row
    return list(found.values())


RACES = {area: races(area) for area in AREAS}


class Cell(NamedTuple):
    race: Race
    way: str
    ratio: float

    @property
    def row(self) -> Row:
        return self.race[self.way]

    def over(self, other: str, column: str = "seconds") -> float:
        return float(self.race[other][column]) / float(self.row[column])


def cells(area: str, keep: Callable[[Cell], bool] = lambda cell: True) -> list[Cell]:
    """Each of our figures, with its ratio to the yardstick."""
    every = (Cell(race, way, float(row["ratio"])) for race in RACES[area] for way, row in race.items() if row["ratio"])
    return list(filter(keep, every))


def is_small(cell: Cell) -> bool:
    return int(cell.row["bytes"]) in SMALL


def is_beside_peer(cell: Cell) -> bool:
    """One that does the same work in the same language, which for Python is not the native `memcpy` or `memchr`."""
    other = cell.race[cell.row["beside"]]
    return other["role"] == "peer" and other["language"] == cell.row["language"] and other["runner"] != "memcpy"


def large(way: str, *jobs: str, areas: tuple[str, ...] = ("inputs",)) -> list[Cell]:
    found = (cell for area in areas for cell in cells(area))
    return [cell for cell in found if cell.way == way and cell.row["job"] in jobs and not is_small(cell)]


def both(way: str, *jobs: str) -> list[Cell]:
    """From the matrix, and on the jobs' other inputs."""
    return large(way, *jobs, areas=("matrix", "inputs"))


def beside(other: str, found: Iterable[Cell]) -> list[Cell]:
    return [cell._replace(ratio=cell.over(other)) for cell in found]


class Goal(NamedTuple):
    job: str
    beside: str
    target: float
    cells: list[Cell]
    # Otherwise each cell must reach the target.
    is_mean: bool = False
    # A cell also passes at 80% of the speed at which all threads read memory.
    or_memory: bool = False

    def misses(self) -> list[Cell]:
        short = (cell for cell in self.cells if cell.ratio < self.target)
        return [cell for cell in short if not (self.or_memory and cell.over("memory read") >= 0.8)]

    def mean(self) -> float:
        return geometric_mean(cell.ratio for cell in self.cells)

    def is_met(self) -> bool:
        return self.mean() >= self.target if self.is_mean else not self.misses()


def pushes(threads: int, way: str) -> list[Cell]:
    return cells("defragmenter", lambda cell: cell.way == way and cell.row["job"].endswith(f"threads={threads}"))


def from_c(wants_small: bool) -> list[Cell]:
    found = cells("matrix", lambda cell: cell.way == "C" and is_small(cell) == wants_small and ALL in cell.race)
    return beside(ALL, found)


def tiny(way: str) -> list[Cell]:
    return cells("matrix", lambda cell: cell.way == way and cell.row["bytes"] == "200" and is_beside_peer(cell))


REASONS = {job.name: job.reason for job in OPTIONS}
VALIDATING, MARKUP = "simdjson DOM, sonic-rs", "pugixml, quick-xml"
RARE = ("delimiter ' ERROR '", "delimiter 'req=abc'")
PRINTING = both("command", "JSON to JSON Lines")
DECODING = [f"stream of {codec}" for codec in ("gzip", "zstd", "bzip2", "xz")]
IN_BLOCKS = [f"stream of {kind}" for kind in ("bzip2 in blocks", "xz in blocks", "zstd in frames", "BGZF")]

GOALS = [
    Goal("JSON, 1 thread", VALIDATING, 1.3, large(ONE, "JSON")),
    *(Goal("JSON, 1 thread", VALIDATING, target, large(ONE, "JSON"), is_mean=True) for target in (2, 2.5)),
    Goal("JSON", VALIDATING, 2.5, large(ALL, "JSON")),
    *(Goal("JSON", VALIDATING, target, large(ALL, "JSON"), is_mean=True) for target in (4, 5)),
    Goal("JSON", "simdjson On-Demand", 2, large(ALL, "JSON beside On-Demand")),
    Goal("JSON, not validated, 1 thread", "sonic-rs unchecked", 1.1, large(ONE, "JSON, not validated")),
    Goal("JSON, not validated", "sonic-rs unchecked", 2, large(ALL, "JSON, not validated"), or_memory=True),
    Goal("XML, 1 thread", MARKUP, 1.1, large(ONE, "XML")),
    Goal("XML, 1 thread", "expat", 10, beside("expat", large(ONE, "XML"))),
    Goal("XML", MARKUP, 2, large(ALL, "XML")),
    Goal("CSV, 1 thread", "simd-csv", 1.2, large(ONE, "CSV")),
    Goal("CSV", "simd-csv", 2.2, large(ALL, "CSV")),
    Goal("lines and delimiters, 1 thread", "memchr, memmem", 1.5, large(ONE, "lines", "delimiter")),
    Goal("short lines, 1 thread", "memchr", 2, [one for one in large(ONE, "lines") if "short" in one.row["input"]]),
    Goal("rare delimiters, 1 thread", "memmem", 1, large(ONE, *RARE)),
    Goal("lines and delimiters", "memchr, memmem", 2.5, large(ALL, "lines", "delimiter", *RARE), or_memory=True),
    Goal("compressed input", "the decompressor alone", 0.9, both(ALL, *DECODING)),
    Goal("compressed in blocks", "lbzip2, xz -T2, pzstd, bgzip", 1, both(ALL, *IN_BLOCKS)),
    *(
        Goal(f"defragmenter's `{way}`, threads={threads}", "DashMap", threads, pushes(threads, way))
        for way in ("push", "push_many")
        for threads in (1, 2)
    ),
    Goal("`split lines -o`", "GNU split", 2, both("command", "lines to a folder")),
    Goal("`merge -o`", "cat", 1, both("command", "merge of a folder")),
    Goal("`split json --print`", "DuckDB", 10, PRINTING),
    Goal(
        "`split json --print`",
        "DuckDB's peak memory",
        10,
        [cell._replace(ratio=cell.over(cell.row["beside"], "peak_mb")) for cell in PRINTING],
    ),
    Goal(
        "`split csv -o`, `partition`",
        "xan",
        3,
        both("command", "CSV to a folder", "partition of CSV"),
    ),
    Goal("`partition` of JSON Lines", "DuckDB", 5, both("command", "partition of JSON Lines")),
    Goal("zip", "zip, unzip", 2, both("command", "zip", "unzip")),
    Goal("tar", "GNU tar", 1, both("command", "tar", "untar")),
    Goal("Python `split`, lines", "stringzilla", 2, large("Python", "Python lines")),
    Goal("Python `split`, JSON", "msgspec.Raw", 4, large("Python", "Python JSON")),
    Goal("Python `split`, XML", "lxml iterparse", 25, large("Python", "Python XML")),
    Goal("Python `to_list`", "bytes.split", 1.5, both("Python", "to_list")),
    Goal("Python iteration", "bytes.splitlines", 1, both("Python", "iteration")),
    *(Goal(f"200 bytes, {way}", "each job's peer", 1 / 1.5, tiny(way)) for way in (ALL, "C", "Python", "command")),
    Goal("C, small inputs", "Rust", 1 / 1.05, from_c(True), is_mean=True),
    Goal("C, large inputs", "Rust", 1 / 1.05, from_c(False), is_mean=True),
    Goal(
        "nested paths, `..` and filters",
        "a plain split",
        1 / 1.5,
        cells("options", lambda one: "json" in one.row["job"] and ": path=" in one.row["job"]),
    ),
    Goal(
        "options with no stated cost", "the job without", 0.5, cells("options", lambda one: not REASONS[one.row["job"]])
    ),
]
