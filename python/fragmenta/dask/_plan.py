# mypy: disable-error-code="no-untyped-call, attr-defined"
"""Cuts files into blocks, on all workers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from uuid import uuid4

from dask import threaded
from dask.base import get_scheduler

from .._formats import Archive, Segments
from .._native import Fragment, SourceRange, parse_size
from .._options import option_error
from .._splitters import Splitter
from .._types import Size
from ._files import File

BLOCKSIZE = "64MiB"

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Streamed:
    """A partition that may not fit in memory: each pass over it reads its file again.

    It is no iterator because Dask may hand one partition to several tasks, and all but the first would find it empty.
    """

    file: File
    splitter: Splitter

    def __iter__(self) -> Iterator[Fragment]:
        splitter = self.splitter if isinstance(self.splitter, Segments) else self.splitter.with_options(restorable=True)
        yield from splitter.stream(self.file.open())
        self.file.check()


@dataclass(frozen=True)
class Block:
    """What one task splits: a range of a file or, without one, all of it as a stream."""

    file: File
    splitter: Splitter
    range: SourceRange | None

    def split(self) -> Iterable[Fragment]:
        if self.range is not None:
            return self.splitter.split_range(self.file.open(), self.range)
        # Dask's reductions need to know an empty partition, and can tell only by a length.
        streamed = Streamed(self.file, self.splitter)
        return streamed if any(streamed) else []


@dataclass(frozen=True)
class Request:
    """A file that is to be cut into ranges of about `size` bytes. It must be pinned."""

    file: File
    splitter: Splitter
    size: int


def block_size(blocksize: Size) -> int:
    size = parse_size(blocksize)
    if size == 0:
        raise option_error("blocksize", "must be at least 1")
    return size


def run(work: Callable[[Job], Outcome], jobs: list[Job]) -> list[Outcome]:
    """Has a task do each job, and waits for them all."""
    # One plain graph, since a collection for each of many thousand jobs would cost more than the jobs.
    name = f"fragmenta-{uuid4().hex}"
    graph = {(name, number): (partial(work, job),) for number, job in enumerate(jobs)}
    return list((get_scheduler() or threaded.get)(graph, list(graph))) if jobs else []


def plan(requests: list[Request], most_held: int) -> list[list[Block]]:
    """The blocks of each file. A file that cannot be cut is streamed if it is over `most_held` bytes."""
    # Dask runs as many tasks as there are cores.
    splitters = [each.splitter.with_options(threads=each.splitter._arguments.get("threads") or 1) for each in requests]
    plannings = {
        number: request.splitter.planning(request.file.open(), request.size)
        for number, request in enumerate(requests)
        if not isinstance(request.splitter, Archive)
    }
    while tasks := [(number, task) for number, planning in plannings.items() for task in planning.tasks()]:
        summaries = run(_run_task, [(requests[number].file, splitters[number], task) for number, task in tasks])
        for (number, _), summary in zip(tasks, summaries, strict=True):
            plannings[number].submit(summary)

    plans = []
    for number, request in enumerate(requests):
        ranges = plannings[number].finish() if number in plannings else []
        if not ranges or (ranges[0].is_whole and request.file.size > most_held):
            plans.append([Block(request.file, request.splitter, None)])
        else:
            plans.append([Block(request.file, splitters[number], range) for range in ranges])
    return plans


def _run_task(job: tuple[File, Splitter, bytes]) -> bytes:
    file, splitter, task = job
    return splitter.run_task(file.open(), task)
