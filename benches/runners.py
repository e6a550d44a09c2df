"""Who runs in a race, and how each runner is started.

Every runner is a worker process, started as `WORKER RUNNER SOURCE OUTPUT DESCRIPTION...`. It gets ready and prints a
line. Then, for each number that it reads, it does the job that many times and prints `seconds=S` for one time, and
after the first lap its answer too, as in `count=5`.
"""

import math
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from inputs import ROOT
from jobs import INTERFACES, Job
from python_peers import ENGINES, LIBRARIES

FRAGMENTA = os.environ.get("BENCH_COMMAND", str(ROOT / "target/release/fragmenta"))
WORKER = str(ROOT / "target/benches/release/worker")
WAYS = os.environ.get("BENCH_WAYS")
# The goals are stated for AVX2, and these libraries would take AVX-512 where they find it.
ONLY_AVX2 = {
    "SIMDJSON_FORCE_IMPLEMENTATION": "haswell",
    "ARROW_USER_SIMD_LEVEL": "AVX2",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD",
}
ENVIRONMENT = os.environ | (ONLY_AVX2 if os.uname().machine == "x86_64" else {})

# The peers and limits that are programs. Each runs in the folder of its input. command.rs explains the last words.
PROGRAMS = {
    "cat": "cat {input}",
    "cat to a file": "cat {input} >",
    "cat of the parts": "cat {parts} >",
    "GNU split -l": "split -a 6 -l {batch} {input} {output}/x",
    "GNU split -b": "split -a 6 -b {size} {input} {output}/x",
    "GNU parallel": "parallel --will-cite --pipepart -k --block 4M -a {input} {through} >",
    "GNU parallel start-up": "parallel --version",
    "jq": "jq -c .[].customer.name={set} {input} >",
    "xan split": "xan split --size {batch} --out-dir {output} {input}",
    "xan partition": "xan partition state {input} --out-dir {output}",
    "xan cat": "xan cat rows {parts} >",
    "gzip -d": "gzip -dc {input}",
    "zstd -d": "zstd -dc {input}",
    "bzip2 -d": "bzip2 -dc {input}",
    "xz -d": "xz -dc {input}",
    "lbzip2 -n2": "lbzip2 -n2 -dc {input} #",
    "xz -T2": "xz -T2 -dc {input} #",
    "pzstd -p2": "pzstd -p2 -qdc {input} #",
    "bgzip -@2": "bgzip -@2 -dc {input} #",
    "tar -c": "tar -cf {output}/result {parts}",
    "tar -x": "tar -xf {input} -C {output}",
    "zip": "zip -q {output}/result.zip {parts}",
    "unzip": "unzip -q {input} -d {output}",
}
WRITING = {"write", "print", "extract", "partition", "convert", "merge", "join", "map", "pipe", "restorer"}
WRITING |= {"reassemble", "dask_map", "dask_partition"}
MERGING = {"edit", "bin", "pack"}
# Where a job has no yardstick of its own: for a library, and for the command.
HARDWARE = {"reading": ("memory read", "cat"), "merging": ("memcpy", "cat"), "writing": ("write", "cat to a file")}


@dataclass
class Runner:
    name: str
    role: str
    """`ours`, `peer`, `limit`, or `start-up` for the time that is taken off an interpreted peer's."""
    description: str
    seconds: float = math.inf
    cpu_seconds: float = math.inf
    answer: dict[str, str] = field(default_factory=dict)

    @property
    def way(self) -> str:
        """The interface, for a name such as `Rust, 1 thread`. A peer's is its name."""
        interface = self.name.split(",")[0]
        return interface if interface in INTERFACES else self.name

    @property
    def language(self) -> str:
        if self.way == "command" or self.name in PROGRAMS:
            return "command"
        if self.name in ENGINES:
            return "engine"
        return "Python" if self.way == "Python" or self.name in LIBRARIES else "native"

    @property
    def words(self) -> list[str]:
        kind, *rest = shlex.split(self.description)
        is_alone = [self.name.endswith(f", 1 {unit}") for unit in ("thread", "worker")]
        return [kind, *["threads=1"] * is_alone[0], *rest, *["workers=1"] * is_alone[1]]


def parse(words: list[str]) -> tuple[list[str], str, list[str]]:
    """The splitter with its options, the action, and the action's options."""
    bar = words.index("|")
    return words[:bar], words[bar + 1], words[bar + 2 :]


def action_of(job: Job) -> str:
    return parse(shlex.split(job.description))[1]


def yardsticks(runner: Runner, others: list[Runner], is_small: bool) -> list[Runner]:
    """Peers before limits, and the nearest language first. On small input, only peers of its own language."""
    if plain := [other for other in others if other.name == f"{runner.name}, without"]:
        return plain
    nearest = {"native": ["native"], "Python": ["Python", "native"], "command": []}[runner.language]
    for role in ("peer",) if is_small else ("peer", "limit"):
        for language in [runner.language] if is_small else [*nearest, "engine", "command"]:
            if found := [other for other in others if (other.role, other.language) == (role, language)]:
                return found
    return []


def line_up(job: Job, is_small: bool) -> list[Runner]:
    def runners(names: tuple[str, ...], role: str) -> list[Runner]:
        return [Runner(name, role, job.description) for name in names]

    ours = runners(tuple(way for way in job.ways if not WAYS or way in WAYS.split(";")), "ours")
    if job.without:
        return ours + [Runner(f"{runner.name}, without", "limit", job.without) for runner in ours]
    peers, action = runners(job.peers, "peer"), action_of(job)
    start_ups = runners(tuple(name for peer in job.peers if (name := f"{peer} start-up") in PROGRAMS), "start-up")
    if is_small:
        # The time of an engine or an interpreted program would be all start-up.
        return ours + [peer for peer in peers if peer.language != "engine" and not start_ups]
    others = peers + start_ups + runners(job.limits, "limit")
    hardware = HARDWARE["writing" if action in WRITING else "merging" if action in MERGING else "reading"]
    for runner in ours:
        if not yardsticks(runner, others, is_small):
            others.append(Runner(hardware[runner.language == "command"], "limit", job.description))
    return ours + others


def flags(options: list[str]) -> list[str]:
    def flag(name: str, value: str) -> str:
        return {"true": f"--{name}", "false": f"--no-{name}"}.get(value, f"--{name}={value}")

    return [flag(name.replace("_", "-"), value) for name, value in (option.split("=", 1) for option in options)]


def command_line(runner: Runner, source: Path, output: Path) -> list[str | Path]:
    splitter, action, options = parse(runner.words)
    parts = sorted(part.name for part in source.glob("part-*"))
    values = dict(option.split("=", 1) for option in splitter[1:] + options)
    if runner.name in PROGRAMS:
        values |= {"input": source, "output": output}
        words = PROGRAMS[runner.name].split()
        return [one for word in words for one in (parts if word == "{parts}" else [word.format(**values)])]
    subject, given, to = [*splitter[:1], source, *flags(splitter[1:])], flags(options), ["-o", output / "result"]
    words = {
        "write": ["split", *subject, *given, *to],
        "extract": ["split", *subject, "--keep-path", *to],
        "print": ["split", *subject, "--print", ">"],
        "iterate": ["split", *subject, "--print", "#"],
        "map": ["map", *subject, *given, *to],
        "pipe": ["map", *subject, *to, "--", *values.get("through", "").split()],
        "merge": ["merge", source, *given, *to],
        "join": ["merge", *parts, *given, *to],
        "partition": ["partition", source, *given, *to],
        "convert": ["convert", source, *given, *to],
        "inspect": ["inspect", source, *given, "#"],
    }.get(action, ["split", *subject, *given, "?"])
    return [FRAGMENTA, *words]


def start(runner: Runner, source: Path, output: Path) -> subprocess.Popen[str]:
    worker = [WORKER] if runner.language in ("native", "command") else [sys.executable, ROOT / "benches/python.py"]
    if runner.language == "command":
        words = ["command", source, output, *command_line(runner, source, output)]
    else:
        words = [runner.way, source, output, *runner.words]
    folder, pipe = source if source.is_dir() else source.parent, subprocess.PIPE
    return subprocess.Popen([*worker, *words], stdin=pipe, stdout=pipe, text=True, cwd=folder, env=ENVIRONMENT)
