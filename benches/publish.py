"""Writes the tables of benches/README.md, and the README's chart, from the files in figures/."""

import re
from collections.abc import Iterable
from statistics import geometric_mean

from goals import (
    ALL,
    GOALS,
    MARKUP,
    ONE,
    RACES,
    REASONS,
    VALIDATING,
    Cell,
    Goal,
    cells,
    is_beside_peer,
    is_small,
    large,
)
from inputs import ROOT
from jobs import INTERFACES, MATRIX
from race import Row, duration

# The jobs in the chart, each with its title and its peers.
CHARTED = {
    "JSON": ("JSON, validated", VALIDATING),
    "XML": ("XML, validated", MARKUP),
    "CSV": ("CSV rows", "simd-csv"),
    "lines": ("Lines", "memchr"),
    "delimiter": ("Delimiters", "memmem"),
}
BARS = {ONE: ("1 thread", "#8fb8de"), ALL: ("2 threads", "#1f5c99")}
LEFT, TOP, ROW, WIDTH = 190, 50, 46, 400


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in [header, *rows]]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def short(ratio: float) -> str:
    return (
        f"{ratio:.0f}"
        if ratio >= 10
        else f"{ratio:.1f}"
        if ratio >= 1
        else f"{ratio:.2f}"
        if ratio >= 0.01
        else "<0.01"
    )


def size(row: Row) -> str:
    count = int(row["bytes"])
    scale, unit = next(pair for pair in [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")] if count >= pair[0])
    return f"{count / scale:g} {unit}"


def goal_row(goal: Goal) -> list[str]:
    target = f"{goal.target:.2g}x" + " as a mean" * goal.is_mean + ", or 80% of memory" * goal.or_memory
    if not goal.cells:
        return [goal.job, goal.beside, target, "", "not measured"]
    ratios = sorted(cell.ratio for cell in goal.cells)
    shown = [goal.mean()] if goal.is_mean else sorted({ratios[0], ratios[-1]})
    result = "met" if goal.is_met() else "**missed**"
    if not goal.is_met() and not goal.is_mean and len(ratios) > 1:
        column = "input" if len({cell.row["job"] for cell in goal.cells}) == 1 else "job"
        misses = goal.misses()
        names = ", ".join(dict.fromkeys(f"`{cell.row[column]}`" for cell in misses))
        result += f" on {names}" if len(misses) <= 3 else f" on {len(misses)} of {len(ratios)}"
    return [goal.job, goal.beside, target, " to ".join(f"{ratio:.2f}x" for ratio in shown), result]


def goals() -> str:
    return table(["job", "beside", "goal", "measured", "result"], map(goal_row, GOALS))


def matrix() -> str:
    def entry(race: dict[str, Row], way: str) -> str:
        row = race[way]
        if not row["ratio"]:
            return "failed" if row["note"] == "failed" else "-"
        cell = Cell(race, way, float(row["ratio"]))
        return f"**{short(cell.ratio)}**" if is_beside_peer(cell) else short(cell.ratio)

    rows = []
    for job in MATRIX:
        races = [race for race in RACES["matrix"] + RACES["huge"] if next(iter(race.values()))["job"] == job.name]
        ours = [row for race in races[2:3] for row in race.values() if row["ratio"]]
        if ours:
            name = job.name + (f" ({size(ours[0])})" if job.share > 1 else "")
            rate = short(int(ours[0]["bytes"]) / float(ours[0]["seconds"]) / 1e9)
            entries = [" / ".join(entry(race, way) for race in races if way in race) for way in INTERFACES]
            rows.append([name, rate, ", ".join(dict.fromkeys(row["beside"] for row in ours)), *entries])
    return table(["job", "GB/s", "beside", *INTERFACES], rows)


def worst() -> str:
    def lowest(found: list[Cell], count: int) -> list[Cell]:
        by_job = {cell.row["job"]: cell for cell in sorted(found, key=lambda cell: -cell.ratio)}
        return sorted(by_job.values(), key=lambda cell: cell.ratio)[:count]

    every = cells("matrix") + cells("inputs") + cells("huge")
    raced = [cell for cell in every if is_beside_peer(cell)]
    found = lowest(list(filter(is_small, raced)), 4) + lowest([cell for cell in raced if not is_small(cell)], 4)
    found += lowest([cell for cell in every if not is_small(cell) and not is_beside_peer(cell)], 4)
    rows = (
        [row["job"], f"{size(row)} of `{row['input']}`", way, duration(row), row["beside"], f"{ratio:.2g}x"]
        for race, way, ratio in found
        for row in [race[way]]
    )
    return table(["job", "input", "through", "time", "beside", "ratio"], rows)


def options() -> str:
    slowest = {cell.row["job"]: cell.ratio for cell in sorted(cells("options"), key=lambda cell: -cell.ratio)}
    slow = sorted((ratio, job) for job, ratio in slowest.items() if ratio < 0.5)
    rows = ([f"`{job}`", f"{short(1 / ratio)}x", REASONS[job] or "**None is stated.**"] for ratio, job in slow)
    return f"Of {len(slowest)} options, these make a job over twice as slow:\n\n" + table(
        ["option", "time", "why"], rows
    )


def chart() -> str:
    ratios = {(job, way): geometric_mean(cell.ratio for cell in large(way, job)) for job in CHARTED for way in BARS}
    scale, bottom = WIDTH / max(ratios.values()), TOP + ROW * len(CHARTED)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">Speed as a multiple of the fastest peer, on two cores</text>',
    ]
    for row, (job, (title, peers)) in enumerate(CHARTED.items()):
        y = TOP + ROW * row
        shapes.append(f'<text x="10" y="{y + 13}">{title}</text>')
        shapes.append(f'<text x="10" y="{y + 30}" fill="#666" font-size="11">{peers}</text>')
        for bar, (way, (threads, colour)) in enumerate(BARS.items()):
            ratio, top = ratios[job, way], y + 18 * bar
            shapes.append(f'<rect x="{LEFT}" y="{top}" width="{ratio * scale:.0f}" height="16" fill="{colour}"/>')
            label = f"{ratio:.1f}x, {threads}"
            shapes.append(f'<text x="{LEFT + ratio * scale + 6:.0f}" y="{top + 13}" font-size="12">{label}</text>')
    even = f"{LEFT + scale:.0f}"
    shapes.append(f'<line x1="{even}" x2="{even}" y1="{TOP - 6}" y2="{bottom - 6}" stroke="#c33"/>')
    shapes.append(f'<text x="{even}" y="{TOP - 10}" fill="#c33" font-size="11" text-anchor="middle">peer</text>')
    size = f'width="{LEFT + WIDTH + 120}" height="{bottom}" font-family="sans-serif" font-size="14"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])


def main() -> None:
    """Each table goes between two comments that name it."""
    page = ROOT / "benches/README.md"
    tables = {make.__name__: make() for make in (goals, matrix, worst, options)}
    marked = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)", re.DOTALL)
    page.write_text(marked.sub(lambda m: f"{m[1]}\n{tables[m[2]]}\n{m[3]}", page.read_text("utf-8")), "utf-8")
    if all(large(way, job) for job in CHARTED for way in BARS):
        (ROOT / "docs/speed.svg").write_text(chart(), "utf-8")
    print(f"{sum(bool(goal.cells) and goal.is_met() for goal in GOALS)} of {len(GOALS)} goals are met")


if __name__ == "__main__":
    main()
