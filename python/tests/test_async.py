import asyncio
import runpy
from pathlib import Path

import fragmenta as fr
import pytest


async def pieces(*given):
    for piece in given:
        yield piece


def test_fragments_before_a_fault_come_first():
    seen = []

    async def main():
        async for item in fr.Json().astream(pieces(b"[1, 2", b"", bytearray(b"3, 4, x]")), name="a.json"):
            seen.append(bytes(item))

    with pytest.raises(fr.FormatError, match=r"a\.json:1:12"):
        asyncio.run(main())
    assert seen == [b"1", b"23", b"4"]


def test_a_reader_may_have_lines_longer_than_its_limit():
    async def main():
        reader = asyncio.StreamReader(limit=4)
        reader.feed_data(b"a long line\nlast")
        reader.feed_eof()
        return [bytes(line) async for line in fr.Lines().astream(reader)]

    assert asyncio.run(main()) == [b"a long line\n", b"last"]


def test_the_example_splits_a_body_as_it_arrives(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/asyncio_body.py"))
    assert capsys.readouterr().out == '{"id": 1}\n{"id": 2}\n{"id": 3}\n'


def test_a_stream_takes_an_iterable_of_bytes():
    assert [bytes(item) for item in fr.Json().stream(iter([b"[1", b"", memoryview(b"2, 3]")]))] == [b"12", b"3"]
    assert fr.Lines().split([b"a\nb", b"c"]).to_list() == [b"a\n", b"bc"]


@pytest.mark.parametrize("source", [["a.json"], fr.Json().split(b"[1, 2]")])
def test_an_iterable_of_other_things_is_refused(source):
    with pytest.raises(TypeError, match="must give bytes"):
        list(fr.Json().stream(source))
