"""Runs the jobs of one area, checks that all runners agree, and prints each ratio. `run` has the settings.

Every runner is a worker process, started as `WORKER RUNNER SOURCE OUTPUT DESCRIPTION...`. It gets ready and prints a
line. Then, for each number that it reads, it does the job that many times and prints `seconds=S` for one time, and
after the first lap its answer too, as in `count=5`. Runners must agree on the parts of an answer that they share.
"""

import csv
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from inputs import DATA, ROOT, cached, path_of
from jobs import AREAS, PROGRAMS, PYTHON_PEERS, TREES, Job

HERE = Path(__file__).resolve().parent
FIGURES = HERE / "figures"
FRAGMENTA = os.environ.get("BENCH_COMMAND", str(ROOT / "target/release/fragmenta"))
WORKER = str(ROOT / "target/benches/release/worker")
LARGE = int(float(os.environ.get("BENCH_MB", 256)) * 1e6)
HUGE = int(float(os.environ.get("BENCH_HUGE_MB", 2500)) * 1e6)
SMALL = [200, 64_000]
ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
PATIENCE = float(os.environ.get("BENCH_PATIENCE", 4))
WAYS = os.environ.get("BENCH_WAYS")
COLUMNS = ["job", "input", "bytes", "runner", "role", "language", "seconds", "peak_mb", "beside", "ratio", "note"]

WRITING = {"write", "print", "extract", "partition", "merge", "join"}
MERGING = {"restore", "edit", "defragment", "bin", "pack"}
# Where a job has no yardstick of its own: for a library, and for the command.
HARDWARE = {"reading": ("memory read", "cat"), "merging": ("memcpy", "cat"), "writing": ("write", "cat to a file")}
Row = dict[str, str]


@dataclass
class Runner:
    name: str
    role: str
    """`ours`, `peer` or `limit`."""
    description: str
    seconds: float = math.inf
    laps: list[float] = field(default_factory=list)
    answer: dict[str, str] = field(default_factory=dict)
    note: str = ""

    @property
    def way(self) -> str:
        return self.name.removesuffix(" without")

    @property
    def language(self) -> str:
        if self.way == "command" or self.name in PROGRAMS:
            return "command"
        return "Python" if self.way == "Python" or self.name in PYTHON_PEERS else "native"


def parse(description: str) -> tuple[list[str], str, list[str]]:
    """The splitter with its options, the action, and the action's options."""
    words = shlex.split(description)
    bar = words.index("|")
    return words[:bar], words[bar + 1], words[bar + 2 :]


def flags(options: list[str]) -> list[str]:
    def flag(name: str, value: str) -> str:
        return {"true": f"--{name}", "false": f"--no-{name}"}.get(value, f"--{name}={value}")

    return [flag(name.replace("_", "-"), value) for name, value in (option.split("=", 1) for option in options)]


def command_line(runner: Runner, source: Path, output: Path) -> list[str]:
    splitter, action, options = parse(runner.description)
    parts = sorted(part.name for part in source.glob("part-*"))
    if runner.name in PROGRAMS:
        template = PROGRAMS[runner.name]
        values = dict(option.split("=", 1) for option in splitter[1:])
        values |= {"input": source, "output": output, "python": sys.executable}
        words = template.split() if isinstance(template, str) else template
        return [one for word in words for one in (parts if word == "{parts}" else [word.format(**values)])]
    split, to = ["split", *splitter[:1], source, *flags(splitter[1:])], ["-o", output / "result"]
    words = {
        "write": [*split, *to],
        "extract": [*split, "--keep-path", *to],
        "print": [*split, "--print", ">"],
        "merge": ["merge", source, *to],
        "join": ["merge", *parts, *to],
        "partition": ["partition", source, *to],
    }.get(action, [*split, "?"])
    return [FRAGMENTA, *map(str, words[:2]), *flags(options), *map(str, words[2:])]


def line_up(job: Job, is_small: bool) -> list[Runner]:
    action = parse(job.description)[1]
    ours = [Runner(way, "ours", job.description) for way in job.ways if not WAYS or way in WAYS.split(";")]
    if job.without:
        return ours + [Runner(f"{runner.name} without", "limit", job.without) for runner in ours]
    others = [Runner(name, "peer", job.description) for name in job.peers]
    others += [Runner(name, "limit", job.description) for name in job.limits]
    # On small input DuckDB's time is all start-up.
    others = [other for other in others if not (is_small and other.name.startswith("DuckDB"))]
    hardware = HARDWARE["writing" if action in WRITING else "merging" if action in MERGING else "reading"]
    for runner in ours:
        if not yardsticks(runner, others, is_small):
            others.append(Runner(hardware[runner.language == "command"], "limit", job.description))
    wanted = {other.name for runner in ours for other in yardsticks(runner, others, is_small)}
    return ours + [other for other in others if other.name in wanted or (job.peers and other.name in job.limits)]


def yardsticks(runner: Runner, others: list[Runner], is_small: bool) -> list[Runner]:
    """Those of its own language, or else native ones. A library meets programs only where start-up does not count."""
    if plain := [other for other in others if other.name == f"{runner.name} without"]:
        return plain
    languages = {"native": ["native"], "Python": ["Python", "native"], "command": ["command"]}[runner.language]
    for role in ("peer", "limit"):
        for language in languages if is_small else [*languages, "command"]:
            if found := [other for other in others if (other.role, other.language) == (role, language)]:
                return found
    return []


def write_parts(job: Job, file: Path, folder: Path) -> Path:
    splitter, _, options = parse(job.description)
    command = [FRAGMENTA, "split", splitter[0], file, *flags(splitter[1:]), "-o", folder]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    for part in folder.glob("part-*") if "edited=true" in options and not job.without else []:
        with part.open("ab") as edited:
            edited.write(b" ")
    return folder


def start(runner: Runner, source: Path, output: Path) -> subprocess.Popen[str]:
    worker = [sys.executable, HERE / "python.py"] if runner.language == "Python" else [WORKER]
    if runner.language == "command":
        words = ["command", source, output, *command_line(runner, source, output)]
    else:
        words = [runner.way.split(",")[0], source, output, *shlex.split(runner.description)]
        words[4:4] = ["threads=1"] * runner.name.endswith("1 thread")
    folder = source if source.is_dir() else source.parent
    return subprocess.Popen([*worker, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder)


def pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


def reply(runner: Runner, worker: subprocess.Popen[str]) -> dict[str, str]:
    if not (line := worker.stdout.readline()):
        raise RuntimeError(f"{runner.name} stopped")
    return pairs(line)


def wants_lap(runner: Runner, size: int) -> bool:
    """A first lap pays for fresh memory, most of all in a peer that builds a tree, so it seldom stands alone."""
    laps = runner.laps
    if size in SMALL:
        return len(laps) < 4 * ROUNDS and (len(laps) < ROUNDS + 1 or sum(laps) < 0.03)
    if size == HUGE:
        # Rust goes first, and so is the one to touch the pages that all the others write to.
        return len(laps) < 2 and (sum(laps) < 1 or runner.name == "Rust")
    if len(laps) < 2:
        return len(laps) < ROUNDS and (runner.language == "native" or sum(laps) < 1.5)
    return len(laps) < ROUNDS and sum(laps[1:]) < 0.6


def race(job: Job, size: int, runners: list[Runner], scratch: Path) -> None:
    """The runners take turns, and each one's best time counts."""
    action, source = parse(job.description)[1], cached(job.input, size)
    file, output = source, scratch / "output"
    if action in ("merge", "join"):
        source = write_parts(job, file, scratch / "parts")
    if job.is_piped:
        os.mkfifo(source := scratch / "pipe")
    output.mkdir()
    can_repeat = size in SMALL and action not in WRITING and not job.is_piped
    with ExitStack() as stack:
        entrants = []
        for runner in runners:
            given = file if runner.name in HARDWARE["writing"] else source
            entrants.append((runner, stack.enter_context(start(runner, given, output))))
        for runner, worker in entrants:
            reply(runner, worker)
        while due := [(runner, worker) for runner, worker in entrants if wants_lap(runner, size)]:
            for runner, worker in due:
                repeats = 1 + int(0.005 / runner.seconds) if can_repeat and runner.language != "command" else 1
                if job.is_piped:
                    pipe = stack.enter_context(subprocess.Popen(["sh", "-c", 'exec cat "$0" > "$1"', file, source]))
                    stack.callback(pipe.kill)
                print(repeats, file=worker.stdin, flush=True)
                runner.answer |= reply(runner, worker)
                seconds = float(runner.answer.pop("seconds"))
                runner.seconds = min(runner.seconds, seconds)
                runner.laps.append(seconds * repeats)
                if action in WRITING:
                    if len(runner.laps) == 1 and runner.role != "limit":
                        runner.answer |= digest(job, runner, output)
                    shutil.rmtree(output)
                    output.mkdir()


def digest(job: Job, runner: Runner, output: Path) -> dict[str, str]:
    """Of the files that a runner wrote. DuckDB may reorder and respell records, so only its lines are compared."""
    is_archive = any(f"format={format}" in job.description for format in ("tar", "zip"))
    command = [WORKER, "digest", "entries" if is_archive else "files", output]
    found = pairs(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
    return {"lines": found["lines"]} if runner.name.startswith("DuckDB") else found


def check(runners: list[Runner]) -> None:
    agreed: dict[str, str] = {}
    for runner in (runner for runner in runners if runner.role != "limit" and not runner.note):
        answer = {key: value for key, value in runner.answer.items() if key != "peak_mb"}
        if (not answer and runner.name != "import fragmenta") or any(
            agreed.setdefault(key, value) != value for key, value in answer.items()
        ):
            raise RuntimeError(f"{runner.name} disagrees: {answer}, beside {agreed}")


def budget(job: Job, runners: list[Runner]) -> None:
    """At the huge size, what would take too long is not run. A yardstick then keeps its rate at the large one."""
    before = {row["runner"]: row for row in read("matrix") if row["job"] == job.name and row["seconds"]}
    for runner in (runner for runner in runners if runner.name in before):
        seconds = float(before[runner.name]["seconds"]) * HUGE / int(before[runner.name]["bytes"])
        if runner.role != "ours" and (seconds > PATIENCE or runner.name in TREES):
            runner.seconds, runner.note = seconds, "scaled from the large size"
        elif seconds > PATIENCE:
            runner.note = "not run"


def measure(job: Job, size: int) -> list[Row]:
    runners = line_up(job, size in SMALL)
    if not any(runner.role == "ours" for runner in runners):
        return []
    if size == HUGE:
        budget(job, runners)
    try:
        if any(runner.role == "ours" and not runner.note for runner in runners):
            with tempfile.TemporaryDirectory(dir=DATA) as scratch:
                race(job, size, [runner for runner in runners if not runner.note], Path(scratch))
            check(runners)
    except (RuntimeError, OSError, subprocess.CalledProcessError) as error:
        print(f"FAILED: {job.name}, {job.input}, {size} bytes: {error}", file=sys.stderr)
        runners = [Runner(runner.name, "ours", "", note="failed") for runner in runners if runner.role == "ours"]
    rows = []
    for runner in runners:
        row = {"job": job.name, "input": job.input, "bytes": str(size), "runner": runner.name, "role": runner.role}
        row |= {"language": runner.language, "peak_mb": runner.answer.get("peak_mb", ""), "note": runner.note}
        if runner.seconds < math.inf:
            row["seconds"] = f"{runner.seconds:.4g}"
            if runner.role == "ours":
                best = min(yardsticks(runner, runners, size in SMALL), key=lambda other: other.seconds)
                row |= {"beside": best.name, "ratio": f"{best.seconds / runner.seconds:.3g}"}
        rows.append(row)
    return rows


def read(area: str) -> list[Row]:
    path = FIGURES / f"{area}.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def duration(row: Row) -> str:
    seconds = float(row["seconds"])
    scale, unit = next(pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")] if seconds >= pair[0])
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def show(rows: list[Row]) -> None:
    def cell(row: Row) -> str:
        if "seconds" not in row:
            return f"{row['runner']} {row['note']}"
        size, seconds = int(row["bytes"]), float(row["seconds"])
        figure = duration(row) if size in SMALL or seconds < 1e-4 else f"{size / seconds / 1e9:.3g} GB/s"
        return f"{row['runner']} {figure}" + (f" ({row['ratio']}x)" if "ratio" in row else "")

    if rows:
        print(f"{rows[0]['job']} on {rows[0]['input']}@{rows[0]['bytes']}:", "; ".join(map(cell, rows)), flush=True)


def races(area: str) -> list[tuple[Job, int]]:
    jobs = AREAS[area]
    if area == "huge":
        # Each input is then read from the disk once.
        return [(job, HUGE) for job in sorted(jobs, key=lambda job: job.input) if job.share == 1]
    small = SMALL if area == "matrix" else []
    return [(job, size) for job in jobs for size in [*small, LARGE // job.share if job.share else SMALL[0]]]


def main(area: str, *words: str) -> None:
    if area == "--inputs":
        for job, size in (one for area in AREAS for one in races(area)):
            path_of(job.input, size)
        return
    DATA.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        saved, has_failed = None, False
        if words == ("--save",):
            FIGURES.mkdir(exist_ok=True)
            file = stack.enter_context((FIGURES / f"{area}.csv").open("w", buffering=1))
            saved, words = csv.DictWriter(file, COLUMNS, lineterminator="\n"), ()
            saved.writeheader()
        for job, size in races(area):
            if all(word in f"{job.name} on {job.input}@{size}:" for word in words):
                show(rows := measure(job, size))
                has_failed |= any(row["note"] == "failed" for row in rows)
                if saved:
                    saved.writerows(rows)
    sys.exit(has_failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
