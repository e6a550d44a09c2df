"""Writes the tables of benches/README.md and of docs/, and the chart docs/speed.svg, from the files in figures/."""

import math
import re
from collections.abc import Callable, Iterable
from statistics import geometric_mean

import chart
from goals import GOALS, RACES, SPLITS, WHOLE_JOBS, Cell, Goal, cells, in_rust_and_command, number, rate, time_taken
from inputs import ROOT
from jobs import CHUNKS, DASK, HUGE, INTERFACES, MATRIX, OPTIONS, Job
from race import SMALL, Row, duration

# The whole jobs that users are shown: the title, the job, and the interface.
HEADLINES = [
    ("JSON Lines through a command", "map through cat", "command"),
    ("The same, changing every batch", "map through tr", "command"),
    ("Set one nested field", "map of one field", "command"),
    ("The same by a Python function", "map of one field", "Python"),
    ("Merge edited XML batches", "merge of edited XML", "command"),
    ("JSON array to Parquet", "JSON to Parquet", "command"),
    ("JSON Lines to Parquet", "JSON Lines to Parquet", "command"),
    ("CSV to Parquet", "CSV to Parquet", "command"),
    ("JSON Lines to Arrow", "JSON Lines to Arrow", "Python"),
    ("XML to Arrow", "XML to Arrow", "Python"),
    ("Split lines from bzip2", "bzip2", "command"),
    ("Split lines from xz in blocks", "xz in blocks", "command"),
    ("Split lines from zstd in frames", "zstd in frames", "command"),
    ("Split lines from BGZF", "BGZF", "command"),
    ("Chunk a dump of English text", "chunks of English", "Python"),
    ("Chunk one English book", "chunks of an English book", "Python"),
]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in [header, *rows]]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def rounded(figure: float, digits: int) -> str:
    """To that many significant digits, but never fewer than the whole part has."""
    if not figure > 0:
        return "0" if figure == 0 else "failed"
    return f"{figure:,.{max(0, digits - 1 - math.floor(math.log10(figure)))}f}"


def size(row: Row) -> str:
    count = int(row["bytes"])
    scale, unit = next(pair for pair in [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")] if count >= pair[0])
    return f"{count / scale:.3g} {unit}"


def peer_name(runner: str) -> str:
    return "DuckDB" if runner.startswith("DuckDB") else runner


def goal_row(goal: Goal) -> list[str]:
    target = "at most " * goal.is_ceiling + f"{goal.target:,g}{goal.unit}" + ", or 80% of memory" * goal.or_memory
    start = [goal.job, goal.beside, target + f"; mean {goal.mean:g}x" * bool(goal.mean)]
    if not goal.cells:
        return [*start, "", "not measured"]
    figures = goal.figures()
    if any(map(math.isnan, figures)):
        return [*start, "", "**a race failed**"]
    digits = 1 if goal.unit == "%" else 2 if goal.unit == " MB" else 3
    measured = " to ".join(dict.fromkeys(rounded(figure, digits) + goal.unit for figure in (figures[0], figures[-1])))
    measured += f"; mean {geometric_mean(figures):.2f}x" if goal.mean else ""
    misses = [cell for cell in goal.cells if not goal.passes(cell)]
    result = "met" if goal.is_met() else "**missed**"
    if 0 < len(misses) < len(goal.cells):
        varying = [name for name in ("job", "input", "runner") if len({cell.row[name] for cell in goal.cells}) > 1]
        names = dict.fromkeys(f"`{cell.row[varying[0]]}`" for cell in misses)
        result += f" on {', '.join(names)}" if len(names) <= 3 else f" on {len(misses)} of {len(figures)}"
    return [*start, measured, result]


def goals(listed: list[Goal]) -> Callable[[], str]:
    return lambda: table(["job", "beside", "goal", "measured", "result"], map(goal_row, listed))


def is_beside_peer(cell: Cell) -> bool:
    """One that does the same work. A native peer is not Python's equal, and a plain copy only shows the answer."""
    other = cell.race[cell.row["beside"]]
    is_equal = (other["language"], cell.row["language"]) != ("native", "Python")
    return other["role"] == "peer" and is_equal and other["runner"] not in ("memcpy", "write")


def matrix_entry(cell: Cell) -> str:
    if not cell.row["seconds"]:
        return "failed"
    if cell.row["beside"] and is_beside_peer(cell):
        return f"**{rounded(cell.ratio(), 2)}x**"
    return duration(float(f"{number(cell.row, 'seconds'):.2g}")) if is_small(cell) else f"{rounded(cell.ratio(), 2)}x"


def is_small(cell: Cell) -> bool:
    return int(cell.row["bytes"]) in SMALL


def matrix_row(job: Job) -> list[str]:
    found = {way: cells(way, job.name, areas="small whole tools features") for way in INTERFACES}
    if not (large := [cell for own in found.values() for cell in own if not is_small(cell)]):
        return []
    entries = [["-"] * sum(small < job.least for small in SMALL) + [*map(matrix_entry, own)] for own in found.values()]
    return [
        job.name + (f" ({size(large[0].row)})" if job.scale != 1 else ""),
        rounded(rate(large[0].row) / 1000, 2),
        ", ".join(dict.fromkeys(peer_name(cell.row["beside"]) for cell in large)),
        *(" / ".join(own) if way in job.ways else "" for way, own in zip(INTERFACES, entries, strict=True)),
    ]


def matrix() -> str:
    return table(["job", "GB/s", "beside", *INTERFACES], filter(None, map(matrix_row, MATRIX)))


def options() -> str:
    rows = []
    for job in OPTIONS:
        if (slowest := max(map(time_taken, in_rust_and_command(job.name)), default=0)) > 2:
            rows.append([f"`{job.name}`", f"{rounded(slowest, 2)}x", job.reason or "**None is stated.**"])
    return table(["option", "time", "why"], rows)


def dask() -> str:
    def row(cell: Cell, alone: Row) -> list[str]:
        figures = [rate(alone), rate(cell.row), number(cell.row, "cpu_seconds")]
        return [cell.row["job"], size(cell.row), *(rounded(figure, 2) for figure in figures)]

    rows = (row(cell, cell.race[job.peers[0]]) for job in DASK for cell in cells("Python", job.name))
    return table(["job", "input", "one worker, MB/s", "all workers, MB/s", "the caller's processor time, s"], rows)


def huge() -> str:
    rows = (
        [job.name, way, rounded(rate(row), 2), row["peak_mb"], row["beside"], f"{rounded(cell.ratio(), 2)}x"]
        for job in HUGE
        for way in job.ways
        for cell in cells(way, job.name, areas="huge")
        for row in [cell.row]
    )
    return table(["job", "through", "MB/s", "peak memory, MB", "beside", "ratio"], rows)


def headlines() -> list[tuple[str, Cell]]:
    return [(title, cell) for title, job, way in HEADLINES for cell in cells(way, job) if cell.row["beside"]]


def whole_jobs() -> str:
    def row(title: str, cell: Cell) -> list[str]:
        limits = [name for name, other in cell.race.items() if other["role"] == "limit" and is_beside_peer(cell)]
        others = [cell.row["beside"], *limits]
        rates = "; ".join(f"{peer_name(name)}: {rounded(rate(cell.race[name]), 2)}" for name in others)
        return [title, size(cell.row), cell.way, rounded(rate(cell.row), 2), rates]

    return table(["job", "input", "through", "fragmenta, MB/s", "peer, MB/s"], (row(*pair) for pair in headlines()))


def text_chunks() -> str:
    runners = ["Python", "text-splitter", "chonkie-core"]
    found = cells("Python", *(job.name for job in CHUNKS))
    rows = (
        [cell.row["job"], size(cell.row), *(rounded(rate(cell.race[name]), 2) for name in runners)] for cell in found
    )
    return table(["text", "size", "`chunks`", *runners[1:]], rows)


def fill(page: str, tables: dict[str, Callable[[], str]]) -> None:
    """Each table goes between two comments that name it."""
    path, marked = ROOT / page, re.compile(r"(<!-- ([\w-]+) -->\n).*?(<!-- /\2 -->)", re.DOTALL)
    path.write_text(marked.sub(lambda m: f"{m[1]}\n{tables[m[2]]()}\n{m[3]}", path.read_text("utf-8")), "utf-8")


def main() -> None:
    tables = {make.__name__: make for make in (matrix, options, dask, huge)}
    fill("benches/README.md", tables | {"whole-goals": goals(WHOLE_JOBS), "splitting-goals": goals(SPLITS)})
    if RACES["whole"]:
        fill("docs/speed.md", {"whole-jobs": whole_jobs})
        fill("docs/text.md", {"text-chunks": text_chunks})
        bars = [
            chart.Bar(title, peer_name(cell.row["beside"]), cell.ratio(), f"{rounded(cell.ratio(), 2)}x")
            for title, cell in headlines()
            if is_beside_peer(cell)
        ]
        drawn = chart.draw("Whole jobs on two cores: speed as a multiple of the fastest peer's (log scale)", bars)
        (ROOT / "docs/speed.svg").write_text(drawn, "utf-8")
    print(f"{sum(goal.is_met() for goal in GOALS)} of {len(GOALS)} goals are met")


if __name__ == "__main__":
    main()
