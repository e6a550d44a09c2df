"""Runs the jobs of one area, checks that all runners agree, and prints each ratio. `run` has the settings."""

import csv
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

from answers import merged, tabled
from inputs import DATA, ROOT, cached, path_of
from jobs import AREAS, Job
from runners import FRAGMENTA, HARDWARE, WORKER, WRITING, Runner, action_of, flags, line_up, parse, start, yardsticks

FIGURES = ROOT / "benches/figures"
LARGE = int(float(os.environ.get("BENCH_MB", 256)) * 1e6)
SMALL = [200, 64_000]
ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
# After its second lap, a race starts no lap once its runners have worked for this many seconds.
PATIENCE = 30
# What a runner reports besides its answer. `output_mb` is a Parquet file, or what a plan's caller receives.
MEASURES = ["peak_mb", "output_mb"]
COLUMNS = ["job", "input", "bytes", "runner", "role", "language", "laps", "seconds", "cpu_seconds", *MEASURES]
COLUMNS += ["beside", "ratio"]
EDIT = (b"4", b"5")
Row = dict[str, str]


def is_edited(job: Job) -> bool:
    return "edited=true" in job.description and not job.without


def write_parts(job: Job, file: Path, folder: Path) -> Path:
    kind, *options = parse(shlex.split(job.description))[0]
    subprocess.run([FRAGMENTA, "split", kind, file, *flags(options), "-o", folder], check=True, capture_output=True)
    for part in folder.glob("part-*") if is_edited(job) else []:
        part.write_bytes(part.read_bytes().replace(*EDIT))
    return folder


def pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


def as_text(answer: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in answer.items()}


def reply(runner: Runner, worker: subprocess.Popen[str]) -> dict[str, str]:
    if not (line := worker.stdout.readline()):
        raise RuntimeError(f"{runner.name} stopped")
    return pairs(line)


def digest(job: Job, runner: Runner, output: Path) -> dict[str, str]:
    """Of the files that a runner wrote."""
    if "to=parquet" in job.description:
        size = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
        table = import_module("pyarrow.parquet").read_table(output / "result")
        return as_text(tabled(table) | {"columns": table.num_columns, "output_mb": size / 1e6})
    if "to=avro" in job.description:
        # Each container has a random mark, so its records are compared.
        lines = subprocess.run([FRAGMENTA, "convert", output / "result"], check=True, capture_output=True).stdout
        return as_text(merged(lines))
    is_archive = any(f"format={format}" in job.description for format in ("tar", "zip"))
    kind = "entries" if is_archive else "values" if "jq" in job.peers else "files"
    found = pairs(subprocess.check_output([WORKER, "digest", kind, output], text=True))
    # jq respells numbers and escapes. DuckDB does too, and may reorder records.
    compared = "values" if runner.name == "jq" else "lines" if runner.name.startswith("DuckDB") else None
    return {compared: found[compared]} if compared else found


def race(job: Job, size: int, runners: list[Runner], scratch: Path) -> int:
    """The runners take turns, and each one's best time counts. Gives the number of laps, which all of them ran."""
    action, source = action_of(job), cached(job.input, size)
    file, output = source, scratch / "output"
    if action in ("merge", "join"):
        source = write_parts(job, file, scratch / "parts")
    if job.is_piped:
        os.mkfifo(source := scratch / "pipe")
    output.mkdir()
    can_repeat = size in SMALL and action not in WRITING and not job.is_piped
    most_laps, laps, spent = 3 * ROUNDS if size in SMALL else ROUNDS, 0, 0.0
    with ExitStack() as stack:
        entrants = []
        for runner in runners:
            given = file if runner.name in HARDWARE["writing"] else source
            entrants.append((runner, stack.enter_context(start(runner, given, output))))
        for runner, worker in entrants:
            reply(runner, worker)
        # A first lap pays for fresh memory, most of all in a peer that builds a tree, so it does not stand alone.
        while laps < most_laps and (laps < 2 or spent < PATIENCE):
            for runner, worker in entrants:
                repeats = 1 + int(0.005 / runner.seconds) if can_repeat and runner.language != "command" else 1
                if job.is_piped:
                    pipe = stack.enter_context(subprocess.Popen(["sh", "-c", 'exec cat "$0" > "$1"', file, source]))
                    stack.callback(pipe.kill)
                print(repeats, file=worker.stdin, flush=True)
                runner.answer |= reply(runner, worker)
                spent += (seconds := float(runner.answer.pop("seconds")))
                runner.seconds = min(runner.seconds, seconds)
                runner.cpu_seconds = min(runner.cpu_seconds, float(runner.answer.pop("cpu_seconds", "inf")))
                if action in WRITING:
                    if laps == 0 and runner.role in ("ours", "peer"):
                        runner.answer |= digest(job, runner, output)
                    shutil.rmtree(output)
                    output.mkdir()
            laps += 1
    return laps


def check(job: Job, size: int, runners: list[Runner]) -> None:
    """Each answer must have a name in common with the others, and the same value for it."""
    agreed = as_text(merged(path_of(job.input, size).read_bytes().replace(*EDIT))) if is_edited(job) else {}
    for runner in (runner for runner in runners if runner.role in ("ours", "peer")):
        answer = {name: value for name, value in runner.answer.items() if name not in MEASURES}
        is_unrelated = not answer or (agreed and agreed.keys().isdisjoint(answer))
        if is_unrelated or any(agreed.setdefault(name, value) != value for name, value in answer.items()):
            raise RuntimeError(f"{runner.name} disagrees: {answer}, beside {agreed}")


def measure(job: Job, size: int) -> list[Row]:
    """A row for each runner. Those of a race that failed have no time."""
    runners = line_up(job, size in SMALL)
    rows = [
        as_text({"job": job.name, "input": job.input, "bytes": size, "runner": runner.name, "role": runner.role})
        for runner in runners
    ]
    if not any(runner.role == "ours" for runner in runners):
        return []
    try:
        with tempfile.TemporaryDirectory(dir=DATA) as scratch:
            laps = race(job, size, runners, Path(scratch))
        check(job, size, runners)
    except (RuntimeError, OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"FAILED: {job.name}, {job.input}, {size} bytes: {error}", file=sys.stderr)
        return rows
    start_ups = {runner.name: runner.seconds for runner in runners if runner.role == "start-up"}
    for runner in runners:
        runner.seconds -= start_ups.get(f"{runner.name} start-up", 0)
    for runner, row in zip(runners, rows, strict=True):
        row |= {"language": runner.language, "laps": str(laps), "seconds": f"{runner.seconds:.4g}"}
        row["cpu_seconds"] = f"{runner.cpu_seconds:.3g}".replace("inf", "")
        row |= {name: runner.answer.get(name, "") for name in MEASURES}
        if runner.role == "ours" and (others := yardsticks(runner, runners, size in SMALL)):
            best = min(others, key=lambda other: other.seconds)
            row |= {"beside": best.name, "ratio": f"{best.seconds / runner.seconds:.3g}"}
    return rows


def read(area: str) -> list[Row]:
    with suppress(FileNotFoundError), (FIGURES / f"{area}.csv").open(newline="") as file:
        return list(csv.DictReader(file))
    return []


def save(area: str, rows: list[Row]) -> None:
    FIGURES.mkdir(exist_ok=True)
    with (FIGURES / f"{area}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs")] if seconds >= pair[0]), (1e-9, "ns"))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def title(job: str, input: str, size: int | str) -> str:
    return f"{job} on {input}@{size}:"


def show(rows: list[Row]) -> None:
    def cell(row: Row) -> str:
        details = [f"{row['ratio']}x"] if "ratio" in row else []
        details += [f"CPU {duration(float(row['cpu_seconds']))}"] if row["cpu_seconds"] else []
        return f"{row['runner']} {duration(float(row['seconds']))}" + (f" ({', '.join(details)})" if details else "")

    if rows and "seconds" in rows[0]:
        print(title(rows[0]["job"], rows[0]["input"], rows[0]["bytes"]), "; ".join(map(cell, rows)), flush=True)


def races(area: str) -> list[tuple[Job, int]]:
    if area == "small":
        return [(job, size) for job in AREAS[area] for size in SMALL if size >= job.least]
    return [(job, int(LARGE * job.scale) or SMALL[0]) for job in AREAS[area]]


def run_area(area: str, words: list[str], is_saved: bool) -> bool:
    """Runs the races whose titles have those words. When it saves, the area's other races keep their figures."""

    def is_picked(job: str, input: str, size: int | str) -> bool:
        return all(word in title(job, input, size) for word in words)

    rows = [row for row in read(area) if not is_picked(row["job"], row["input"], row["bytes"])]
    start_time, is_good = time.monotonic(), True
    for job, size in races(area):
        if is_picked(job.name, job.input, size):
            show(measured := measure(job, size))
            rows += measured
            is_good &= all("seconds" in row for row in measured)
            if is_saved:
                save(area, rows)
    print(f"== {area} took {time.monotonic() - start_time:.0f} s", flush=True)
    return is_good


def main(arguments: list[str]) -> None:
    DATA.mkdir(parents=True, exist_ok=True)
    is_saved = arguments[:1] in ([], ["--save"])
    names = [word for word in arguments if word not in ("--save", "--prepare")]
    areas, words = (names[:1], names[1:]) if names else (list(AREAS), [])
    if areas[0] not in AREAS:
        sys.exit(f"the areas are {', '.join(AREAS)}")
    if "--prepare" in arguments or not names:
        for job, size in (one for area in areas for one in races(area)):
            path_of(job.input, size)
    are_good = []
    for area in [] if "--prepare" in arguments else areas:
        are_good.append(run_area(area, words, is_saved))
        if is_saved:
            subprocess.run([sys.executable, ROOT / "benches/publish.py"], check=True)
    sys.exit(not all(are_good))


if __name__ == "__main__":
    main(sys.argv[1:])
