"""Threads, forks, signals and memory that changes. Each program has an interpreter of its own, which must end well."""

import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, FIFOs and SIGBUS")

PRELUDE = "import faulthandler, gzip, io, multiprocessing, os, signal, threading, time, pytest, fragmenta as fr\n"
Run = Callable[[str], None]


@pytest.fixture
def run(tmp_path: Path) -> Run:
    def run(program: str) -> None:
        (tmp_path / "program.py").write_text(PRELUDE + textwrap.dedent(program))
        subprocess.run([sys.executable, "program.py"], cwd=tmp_path, check=True, timeout=120)

    return run


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_works_on_a_stream(run: Run, method: str) -> None:
    run(f"""
        def work(part):
            assert len(fr.Lines(threads=2).split(bytes(part) * 40)) == 400_000
            return part.replace(bytes(part).upper()), fr.Lines().split(b"a")[0].identifier

        if __name__ == "__main__":
            content = b"line\\n" * 100_000
            with open("lines", "wb") as file:
                file.write(content)
            splitter = fr.Lines(batch=10_000, restorable=True, threads=2)
            splitter.split(content * 8)
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                parts, identifiers = zip(*pool.imap(work, splitter.stream("lines")))
            assert bytes(fr.merge(parts)) == content.upper() and len(set(identifiers)) == 10
    """)


@pytest.mark.parametrize("source", ['"lines"', 'open("lines", "rb")', '"fifo"'])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_forked_child_takes_nothing_from_a_stream_that_has_begun(run: Run, source: str, threads: int) -> None:
    run(f"""
        import subprocess
        with open("lines", "wb") as file:
            file.write(b"0123456789\\n" * 2_000_000)
        os.mkfifo("fifo")
        writer = subprocess.Popen("exec cat lines > fifo", shell=True)
        try:
            stream = fr.Lines(batch=1000, threads={threads}).stream({source}, map=False)
            next(stream)
            if os.fork() == 0:
                try:
                    os._exit(sum(1 for _ in stream) != 1999)
                except fr.Error as error:
                    os._exit("forked process" not in str(error))
            assert os.wait()[1] == 0
            assert sum(1 for _ in stream) == 1999
        finally:
            writer.kill()
    """)


def test_a_waiting_call_lets_other_threads_run(run: Run) -> None:
    run("""
        def write():
            with open("fifo", "wb") as fifo:
                for _ in range(100):
                    fifo.write(b"line\\n" * 10_000)

        os.mkfifo("fifo")
        threading.Thread(target=write).start()
        assert len(fr.Lines().split("fifo")) == 1_000_000
    """)


@pytest.mark.parametrize(
    "call",
    [
        "fr.Json().dry_run(endless)",
        "fr.Lines().split('fifo')",
        "list(fr.Lines().stream('fifo'))",
        "fr.Lines().write('fifo', 'parts')",
    ],
)
def test_ctrl_c_stops_a_call_that_would_not_end(run: Run, call: str) -> None:
    run(f"""
        endless = gzip.compress(b"1\\n" * 2**23) * 5_000
        os.mkfifo("fifo")
        silent = os.open("fifo", os.O_RDWR)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            {call}
        assert sorted(os.listdir()) == ["fifo", "program.py"]
    """)


def test_a_buffer_that_changes_during_a_call(run: Run) -> None:
    run("""
        import random

        def meddle():
            while True:
                at = random.randrange(len(buffer))
                buffer[at] = random.choice(b'"[]{}<>/,\\\\\\n\\xff')
                buffer[at] = content[at]
                try:
                    buffer.extend(b" " * 1_000_000)
                    del buffer[len(content):]
                except BufferError:
                    pass

        content = b"<r>" + b'<a b="c">[{"d": "e"}],f</a>\\n' * 20_000 + b"</r>"
        buffer = bytearray(content)
        threading.Thread(target=meddle, daemon=True).start()
        for splitter in [fr.Xml(), fr.Csv(delimiter=","), fr.Lines(trim=True), fr.Json(rejects=id)] * 3:
            try:
                bytes(fr.merge(splitter.split(buffer)))
            except fr.Error:
                pass
    """)


def test_a_file_that_is_truncated_under_its_mapping(run: Run) -> None:
    run("""
        import pyarrow

        uses = [
            lambda: bytes(last), lambda: last.body, lambda: last.text(), lambda: memoryview(last), lambda: last.pack(),
            lambda: lines.to_list(), lambda: pyarrow.array(lines), lambda: fr.Segments(1).split(last),
            lambda: bytes(merged), lambda: merged.write(io.BytesIO()), lambda: list(stream),
        ]
        for use in uses:
            with open("lines", "wb") as file:
                file.write(b"line\\n" * 100_000)
            lines, stream = fr.Lines(header_lines=1).split("lines"), fr.Lines().stream("lines")
            last, merged = lines[-1], fr.merge(lines)
            os.truncate("lines", 10)
            with pytest.raises(OSError, match="truncated"):
                use()
            # So the next file is mapped with faulthandler installed over our handler, or taken from under it.
            (faulthandler.disable if faulthandler.is_enabled() else faulthandler.enable)()
    """)


def test_faulthandler_that_is_enabled_after_the_split(run: Run) -> None:
    run("""
        with open("lines", "wb") as file:
            file.write(b"line\\n" * 100_000)
        lines = fr.Lines().split("lines")
        faulthandler.enable()
        os.truncate("lines", 10)
        with pytest.raises(OSError, match="truncated"):
            lines.to_list()
    """)


def test_splitting_imports_little() -> None:
    program = "import sys; old = {*sys.modules}; import fragmenta as fr; fr.Json(); print(*{*sys.modules} - old)"
    assert not {"dataclasses", "json"} & {*subprocess.check_output([sys.executable, "-c", program], text=True).split()}


def test_the_interpreter_ends_beside_unfinished_streams(run: Run) -> None:
    run("""
        content = b"line\\n" * 4_000_000
        streams = [fr.Lines().stream(source) for source in (io.BytesIO(content), bytearray(gzip.compress(content)))]
        for stream in streams:
            while stream.position < 8_000_000:
                stream.next_many()
        threading.Thread(target=lambda: fr.Lines().dry_run(io.BytesIO(content * 4)), daemon=True).start()
        time.sleep(0.05)
    """)
