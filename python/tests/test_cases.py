"""The cases that every interface shares, through each way of splitting."""

import base64
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import canonicalize

import fragmenta as fr
import pytest

CASES = [json.loads(line) for line in (Path(__file__).parents[2] / "tests/data/cases.jsonl").read_bytes().splitlines()]
Way = Callable[[fr.Splitter, Path], Any]


def splitter_of(kind: str, *words: str) -> fr.Splitter:
    options: dict[str, Any] = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            value = True if following.startswith("--") else following.replace("\\\\", "\\")
            options[word[2:].replace("-", "_")] = value
    if "hex" in options:
        options["sequence"] = bytes.fromhex(options.pop("hex"))
    return getattr(fr, kind.capitalize())(**options, **({} if kind == "segments" else {"restorable": True}))


def fed(splitter: fr.Splitter, path: Path) -> list[fr.Fragment]:
    feeder = splitter.feeder()
    return [part for byte in path.read_bytes() for part in feeder.feed(bytes([byte]))] + feeder.finish()


def planned(splitter: fr.Splitter, path: Path) -> list[fr.Fragment]:
    ranges = splitter.plan(path, 16)
    if ranges[0].needs_count:
        ranges = fr.SourceRange.number(ranges, [splitter.count_range(path, one) for one in ranges])
    return [part for one in ranges for part in splitter.split_range(path, one)]


WAYS: dict[str, Way] = {
    "path": lambda splitter, path: splitter.split(path),
    "bytes": lambda splitter, path: splitter.split(path.read_bytes()),
    "stream": lambda splitter, path: list(splitter.stream(str(path))),
    "file": lambda splitter, path: list(splitter.stream(io.BytesIO(path.read_bytes()))),
    "feeder": fed,
    "plan": planned,
}


def canonical(document: bytes) -> str:
    return canonicalize(from_file=io.BytesIO(document), rewrite_prefixes=True)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case: dict[str, Any], way: str, tmp_path: Path) -> None:
    content = case["input"].encode() if "input" in case else base64.b64decode(case["input_b64"])
    splitter, path = splitter_of(*case["args"]), tmp_path / case["name"]
    path.write_bytes(content)
    if "--envelope" in case["args"] and way in ("file", "feeder"):
        with pytest.raises(fr.Error, match="envelope"):
            WAYS[way](splitter, path)
    elif isinstance(splitter, fr.Archive) and way == "plan":
        with pytest.raises(fr.UnsupportedError):
            planned(splitter, path)
    elif "error" in case:
        with pytest.raises(fr.FormatError, match=case["error"].get("mentions")) as raised:
            WAYS[way](splitter, path)
        for key, found in [("line", raised.value.line), ("byte", raised.value.offset)]:
            assert found == case["error"].get(key, found)
    else:
        parts = WAYS[way](splitter, path)
        check_fragments(case, [bytes(part) for part in parts])
        if isinstance(splitter, fr.Archive):
            check_fragments(case, splitter.split(fr.merge(parts)).to_list())
        elif parts or isinstance(parts, fr.Fragments):
            assert bytes(fr.merge(parts)) == (
                base64.b64decode(case["decoded_b64"]) if "decoded_b64" in case else content
            )


def check_fragments(case: dict[str, Any], found: list[bytes]) -> None:
    if "fragments" in case:
        assert found == [text.encode() for text in case["fragments"]]
    elif "fragments_b64" in case:
        assert found == [base64.b64decode(text) for text in case["fragments_b64"]]
    elif "json" in case:
        assert [json.loads(part) for part in found] == case["json"]
    else:
        assert [canonical(part) for part in found] == [canonical(text.encode()) for text in case["xml"]]
    assert all(len(part) <= case.get("max_size", len(part)) for part in found)
