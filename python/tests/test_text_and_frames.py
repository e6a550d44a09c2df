"""What Python adds to `Text` and `Frames`, and their agreement with other libraries."""

import io
import pickle
import random
import subprocess
import sys
from pathlib import Path

import fragmenta as fr
import pytest


def count_words(text: str) -> int:
    return len(text.split())


def test_a_function_measures_text_on_every_route(tmp_path: Path) -> None:
    source = " ".join(f"wörd{n}" for n in range(5000)).encode()
    splitter = pickle.loads(pickle.dumps(fr.Text(10, count_words, 2)))
    chunks = splitter.split(source)
    words = [chunk.text().split() for chunk in chunks]
    assert {len(chunk) for chunk in words[:-1]} == {10} and words[1][:2] == words[0][-2:]
    assert [bytes(chunk) for chunk in splitter.stream(io.BytesIO(source))] == chunks.to_list()
    splitter.write(source, tmp_path / "parts")
    merged = subprocess.check_output([sys.executable, "-m", "fragmenta", "merge", tmp_path / "parts"])
    assert merged == bytes(fr.merge(chunks)) == source


def test_len_and_characters_agree() -> None:
    source = ("日本語の文。" * 7 + "Plain words. ") * 50
    assert (
        fr.Text(50, len, 8).split(source.encode()).to_list()
        == fr.Text(50, "characters", 8).split(source.encode()).to_list()
    )


@pytest.mark.parametrize("letters", ["abc", "aéß", "a日本", "a日\U0001f469\u0301"])
@pytest.mark.parametrize("length", [0, 1, 300, 65_535, 65_536, 65_537, 200_000])
def test_chunks_of_a_str_are_those_of_its_bytes(letters: str, length: int) -> None:
    text = "".join(random.Random(length).choices(letters * 8 + "   .\n", k=length))
    for splitter in [fr.Text(500), fr.Text(300, "characters", 40), fr.Text(900, len, 9), fr.Text(150_000)]:
        for source in [text, "\ufeff" + text]:
            assert splitter.chunks(source) == [chunk.text() for chunk in splitter.split(source.encode())]
    assert "".join(fr.Text(500).chunks(text)) == text


def test_chunks_measures_every_character_as_its_utf8() -> None:
    seen: list[str] = []

    def measure(text: str) -> int:
        seen.append(text)
        return 1

    every = [chr(point) for point in range(0x11000) if not 0xD800 <= point < 0xE000] + ["\U0010ffff"]
    for text in ["".join(every), "\u07ff".join(every)]:
        assert fr.Text(1, measure).chunks(text) == [text] and seen[-1] == text


def test_chunks_takes_any_str_as_text() -> None:
    class Misleading(str):
        def isascii(self) -> bool:
            return True

    assert fr.Text(20).chunks("BZh91AY&SY is text") == ["BZh91AY&SY is text"]
    assert fr.Text(4, "characters").chunks(Misleading("été été")) == ["été ", "été"]


def test_chunks_refuses_what_it_cannot_cut() -> None:
    with pytest.raises(TypeError, match="use split"):
        fr.Text(10).chunks(b"bytes")  # type: ignore[arg-type]
    with pytest.raises(UnicodeEncodeError, match="position 100000"):
        fr.Text(10).chunks("a" * 100_000 + "\ud800" + "日" * 40)
    with pytest.raises(fr.Error, match="grapheme"):
        fr.Text(2).chunks("a 日")
    with pytest.raises(ZeroDivisionError):
        fr.Text(10, lambda text: len(text) // 0).chunks("text " * 10_000)


def test_a_measure_that_fails_raises_its_own_error() -> None:
    with pytest.raises(ZeroDivisionError):
        fr.Text(10, lambda text: len(text) // 0).split(b"text")
    with pytest.raises(TypeError):
        fr.Text(10, str.split).split(b"text")
    with pytest.raises(fr.OptionError, match="measure"):
        fr.Text(10, "words")


def test_varint_frames_are_the_delimited_messages_of_protobuf(tmp_path: Path) -> None:
    proto = pytest.importorskip("google.protobuf.proto")
    from google.protobuf.wrappers_pb2 import BytesValue

    chance = random.Random(21)
    sizes = [0, 1, *range(123, 129), *range(16378, 16385), 2_100_000]
    messages = [BytesValue(value=chance.randbytes(size)) for size in sizes]
    with (tmp_path / "messages").open("wb") as file:
        for message in messages:
            proto.serialize_length_prefixed(message, file)
    frames = fr.Frames("varint").split(tmp_path / "messages")
    assert frames.to_list() == [message.SerializeToString() for message in messages]

    # The parts are edited as files, and merged by a process that has never split frames.
    fr.Frames("varint").write(tmp_path / "messages", tmp_path / "parts")
    edits = [*messages[:1], *messages[:0:-1]]
    for part, message in zip(sorted((tmp_path / "parts").glob("part-*")), edits, strict=True):
        part.write_bytes(message.SerializeToString())
    command = [sys.executable, "-m", "fragmenta", "merge", tmp_path / "parts", "--edited"]
    merged = io.BytesIO(subprocess.check_output(command))
    assert [proto.parse_length_prefixed(BytesValue, merged) for _ in edits] == edits and not merged.read()
