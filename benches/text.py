"""Races `Text` from Python against text-splitter and chonkie-core, and times it on text that has no boundaries.

    python benches/text.py [MEGABYTES [FILE...]]

text-splitter and `Text.chunks` start from a `str`, and end with a list of chunks of at most 2,000 characters as `str`.
"bytes in and out" is `split` with `to_list`. chonkie-core counts bytes, cuts at single bytes, and checks no UTF-8.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import chonkie_core
import fragmenta as fr
from records import words
from semantic_text_splitter import TextSplitter

SIZE = 2000
# text-splitter takes quadratic time in the number of paragraphs, so the races are also run at this size.
BOOK = 2_000_000
SPLITTER = fr.Text(SIZE, "characters", oversize="allow")
CHINESE = [chr(0x4E00 + 7 * n) for n in range(2500)]


def english(r: Random) -> str:
    return ", ".join(words(r, 3, 12) for _ in range(r.randint(1, 3))).capitalize() + r.choice("....?!") + " "


def chinese(r: Random) -> str:
    clauses = ("".join(r.choices(CHINESE, k=r.randint(4, 16))) for _ in range(r.randint(1, 4)))
    return "\uff0c".join(clauses) + r.choice("\u3002\u3002\u3002\uff1f\uff01")


def prose(sentence: Callable[[Random], str], size: int, paragraph_end: str) -> str:
    r = Random(1)
    pool = [sentence(r) for _ in range(20_000)]
    paragraphs, total = [], 0
    while total < size:
        paragraphs.append("".join(r.choices(pool, k=r.randint(1, 12))) + paragraph_end)
        total += len(paragraphs[-1].encode())
    return "".join(paragraphs)


def speed(work: Callable[[], object], size: int, laps: int = 5) -> float:
    """In MB/s of processor time, of the best lap."""

    def lap() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return size / min(lap() for _ in range(laps)) / 1e6


def race(name: str, text: str) -> None:
    data = text.encode()

    def chunks() -> list[str]:
        return SPLITTER.chunks(text)

    assert "".join(chunks()) == text and max(map(len, chunks())) <= SIZE
    peer = speed(lambda: TextSplitter(SIZE, trim=False).chunks(text), len(data), laps=1 if len(data) > BOOK * 2 else 5)
    ours, raw = speed(chunks, len(data)), speed(lambda: SPLITTER.split(data).to_list(), len(data))
    chonkie = speed(lambda: [bytes(chunk) for chunk in chonkie_core.chunk(data, size=SIZE)], len(data))
    print(f"| {name} | {peer:.1f} | {ours:.0f} | {ours / peer:.0f}x | {raw:.0f} | {raw / peer:.0f}x | {chonkie:.0f} |")


def main() -> None:
    size = int(float(sys.argv[1]) * 1e6) if sys.argv[1:] else 256_000_000
    print("| MB/s | text-splitter | fragmenta | ratio | bytes in and out | ratio | chonkie-core, on bytes |")
    print("|---|---|---|---|---|---|---|")
    for language, sentence in [("English", english), ("Chinese", chinese)]:
        race(f"{language}, {size // 10**6} MB", prose(sentence, size, "\n\n"))
        race(f"{language}, {BOOK // 10**6} MB", prose(sentence, BOOK, "\n\n"))
        race(f"{language}, {BOOK // 10**6} MB on one line", prose(sentence, BOOK, ""))
    for path in map(Path, sys.argv[2:]):
        race(path.name, path.read_text("utf-8"))

    print("\n| MB/s | a quarter of the size | the full size |\n|---|---|---|")
    for name, bit in [("no spaces", "a"), ("Chinese with no stops", "\u65e5"), ("one grapheme", "\u0301")]:
        inputs = [bit.encode() * (part // len(bit.encode())) for part in (size // 4, size)]
        speeds = [speed(lambda data=data: SPLITTER.split(data), len(data), laps=2) for data in inputs]
        print(f"| {name} | {speeds[0]:.0f} | {speeds[1]:.0f} |")


if __name__ == "__main__":
    main()
