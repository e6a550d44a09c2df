"""The input files, each made once and kept. `inputs.py NAME BYTES` prints the path of one.

A name is a kind of `records.py`, one of the edited or real files below, or a kind packed as in `log.gz`.
"""

import bz2
import gzip
import io
import json
import math
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import BinaryIO

from records import KINDS, TINY, draw

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("BENCH_DATA", ROOT / "target/bench-data")).resolve()
REAL = os.environ.get("BENCH_REAL")
SEED = int(os.environ.get("BENCH_SEED", 1))
# Larger inputs repeat a tile of this size, which is far more than a branch predictor learns.
TILE = 32_000_000

WIDE_WORDS = {" of ": " の ", "an": "ан", " the ": " 配送センター ", "order": "заказ"}
# For each: the kind that it is made from, and the text that is replaced.
EDITED = {
    "english-curly": ("english", {" river ": " river\u2019s "}),
    "english-one-line": ("english", {"\n": ""}),
    "csv-crlf": ("csv", {"\n": "\r\n"}),
    "json-not-ascii": ("json-records", WIDE_WORDS),
    "xml-not-ascii": ("xml-records", {"item": "товар", "name": "名前", "note": "réf"} | WIDE_WORDS),
    "xml-cdata": ("xml-records", {"<name>": "<name><![CDATA[<p>R&D<br>", "</name>": "]]></name><!-- seen -->"}),
    "xml-namespaces": (
        "xml-records",
        {
            "<record ": '<record xmlns:cbc="urn:example:basic" xmlns:cac="urn:example:aggregate" ',
            "<customer ": "<cac:AccountingCustomerParty m:",
            "</customer>": "</cac:AccountingCustomerParty>",
            "name>": "cbc:Name>",
            "state>": "cbc:CountrySubentity>",
            "items>": "cac:Lines>",
            "<item ": "<cac:Line cbc:",
            "</item>": "</cac:Line>",
            "note>": "cbc:Note>",
        },
    ),
}
# For each: its file in BENCH_REAL, and the array or the element whose items are tiled.
REAL_FILES = {
    "twitter": ("twitter.json", "statuses"),
    "citm_catalog": ("citm_catalog.json", "performances"),
    "canada": ("canada.json", "features"),
    "earthquakes": ("earthquakes.json", "features"),
    "discogs": ("discogs_20200806_releases.xml.gz", "release"),
    "aawiki": ("aawiki-20260101-pages-meta-current.xml.bz2", "page"),
    "birdstrikes": ("birdstrikes.csv", ""),
}
COMPRESSORS = {
    "gz": ["gzip"],
    "zst": ["zstd", "-q"],
    "bz2": ["bzip2"],
    "xz": ["xz", "-1", "-T1"],
    "blocks.xz": ["xz", "-1", "-T2"],
    "frames.zst": ["pzstd", "-q", "-p2"],
    "bgzf.gz": ["bgzip"],
}


def real_pieces(name: str) -> list[str]:
    file, items = REAL_FILES[name]
    path = Path(REAL or "", file)
    text = {".gz": gzip.decompress, ".bz2": bz2.decompress}.get(path.suffix, bytes)(path.read_bytes()).decode()
    if ".json" in file:
        start = text.index("[", text.index(f'"{items}"'))
        return ["[", text[start + 1 : json.JSONDecoder().raw_decode(text, start)[1] - 1].strip(), ",", "]"]
    if ".xml" in file:
        start = min(at for end in " >" if (at := text.find(f"<{items}{end}")) >= 0)
        end = text.rindex(f"</{items}>") + len(items) + 3
        return [text[:start], text[start:end], "\n", text[end:]]
    header, rows = text.split("\r\n", 1)
    return [header + "\r\n", rows.rstrip(), "\r\n", "\r\n"]


def pieces(name: str, size: int) -> list[bytes]:
    """The head, a tile of records, what separates tiles, and the tail."""
    if name in REAL_FILES:
        return [piece.encode() for piece in real_pieces(name)]
    name, edits = EDITED.get(name, (name, {}))
    kind = (KINDS | TINY if size < 1000 else KINDS)[name]
    # Edits lengthen a tile, so it takes more of them to come near the size.
    tiles = max(math.ceil(size / TILE), 16 if edits else 1)
    tile = draw(kind, size // tiles - len(kind.head + kind.tail), SEED)
    parts = [kind.head.encode(), tile, kind.separator.encode(), kind.tail.encode()]
    for old, new in edits.items():
        parts = [part.replace(old.encode(), new.encode()) for part in parts]
    return parts


def write_tiled(name: str, size: int, out: BinaryIO) -> None:
    head, tile, separator, tail = pieces(name, size)
    out.writelines([head, tile, *[separator, tile] * (round(size / len(tile)) - 1), tail])


def write_archive(name: str, size: int, out: BinaryIO, format: str) -> None:
    """Files of 16 kB, or larger ones where there would be over 2,000."""
    with path_of(name, size).open("rb") as plain:
        files = enumerate(iter(lambda: plain.read(max(16_000, size // 2000)), b""))
        if format == "zip":
            with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as zipped:
                for number, content in files:
                    zipped.writestr(f"{number // 100}/{number}", content)
        else:
            with tarfile.open(fileobj=out, mode="w") as tar:
                for number, content in files:
                    entry = tarfile.TarInfo(f"{number // 100}/{number}")
                    entry.size = len(content)
                    tar.addfile(entry, io.BytesIO(content))


def path_of(name: str, size: int) -> Path:
    """The file that has about `size` bytes, before any packing."""
    path = DATA / f"{size}-seed{SEED}-{name}"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        plain, _, packing = name.partition(".")
        partial = DATA / f"partial-{os.getpid()}-{name}"
        with partial.open("wb") as out:
            if packing in COMPRESSORS:
                subprocess.run([*COMPRESSORS[packing], "-c", path_of(plain, size)], stdout=out, check=True)
            elif packing:
                write_archive(plain, size, out, packing)
            else:
                write_tiled(name, size, out)
            # So that no race runs beside its writing back.
            out.flush()
            os.fsync(out.fileno())
        partial.rename(path)
    return path


def cached(name: str, size: int) -> Path:
    """As `path_of`, and in the page cache, so that no runner is the one to fill it."""
    path = path_of(name, size)
    with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
        shutil.copyfileobj(file, nowhere, 1 << 20)
    return path


if __name__ == "__main__":
    print(path_of(sys.argv[1], int(float(sys.argv[2]))))
