"""Runs the cases that every interface shares through the program of split.c: split, streamed, and fed byte by byte."""

import json
import re
import subprocess
import sys
import tempfile
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import canonicalize

CASES = Path(__file__).parents[2] / "tests/data/cases.jsonl"
REFUSED = 4


def options(flags: list[str]) -> Iterator[tuple[str, bytes]]:
    """The command line's flags as options by name."""
    for flag, following in zip(flags, [*flags[1:], "--"], strict=False):
        if flag == "--hex":
            yield "sequence", bytes.fromhex(following)
        elif flag.startswith("--"):
            value = "true" if following.startswith("--") else following.replace("\\\\", "\\")
            yield flag[2:].replace("-", "_"), value.encode()


def check_error(expected: dict[str, Any], run: subprocess.CompletedProcess[str]) -> None:
    assert run.returncode == REFUSED, run.stderr
    line, offset, text = run.stderr.split(" ", 2)
    assert int(line) == expected.get("line", int(line)), run.stderr
    assert int(offset) == expected.get("byte", int(offset)), run.stderr
    assert re.search(expected.get("mentions", ""), text), text


def check_fragments(case: dict[str, Any], parts: list[bytes]) -> None:
    assert all(len(part) <= case.get("max_size", len(part)) for part in parts)
    if "json" in case:
        assert [json.loads(part) for part in parts] == case["json"], parts
    elif "xml" in case:
        found, expected = ([canonicalize(one, rewrite_prefixes=True) for one in each] for each in (parts, case["xml"]))
        assert found == expected, parts
    elif "fragments" in case:
        assert parts == [text.encode() for text in case["fragments"]], parts
    else:
        assert parts == [b64decode(text) for text in case["fragments_b64"]], parts


def check(program: str, case: dict[str, Any], way: str, folder: Path) -> None:
    kind, *flags = case["args"]
    content = case["input"].encode() if "input" in case else b64decode(case["input_b64"])
    path = folder / case["name"]
    path.write_bytes(content)
    given = [*options(flags)] + ([] if kind == "segments" else [("restorable", b"true")])
    arguments = [word for name, value in given for word in (name, value.hex())]
    run = subprocess.run([program, way, path, kind, *arguments], capture_output=True, text=True, check=False)
    if "error" in case:
        check_error(case["error"], run)
        return
    assert run.returncode == 0, run.stderr
    lines = [bytes.fromhex(line) for line in run.stdout.splitlines()]
    check_fragments(case, lines[:-1])
    # A stream with no fragments has nothing to merge, and an archive comes back with other bytes.
    if kind != "archive" and (lines or way == "split"):
        assert lines[-1] == (b64decode(case["decoded_b64"]) if "decoded_b64" in case else content), lines[-1]


def main() -> int:
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            can_be_fed = not {"--envelope", "archive"} & set(case["args"])
            for way in ["split", "stream"] + ["feed"] * can_be_fed:
                try:
                    check(sys.argv[1], case, way, Path(folder))
                except AssertionError as failure:
                    print(f"{case['id']}, {way}: {failure}", file=sys.stderr)
                    failures += 1
    print(f"{len(cases)} cases, {failures} failures")
    return int(failures > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
