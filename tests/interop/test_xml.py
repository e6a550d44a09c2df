"""expat gives the same verdicts as fragmenta on damaged XML, and reads each fragment with the same meaning."""

import os
import random
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

FRAGMENTA = str(Path(os.environ["FRAGMENTA"]).resolve())

PROLOG = b"<!DOCTYPE r [<!ENTITY sign 'a>b'><!ENTITY bold '<p:b>&sign;</p:b>'><!ATTLIST e kind CDATA 'plain'>]>"
ITEM = (
    "<e id='1' p:id=\"it's > &sign;\" xml:lang = 'fr'>café &amp; &#x41; &bold;<q:f xmlns:q='urn:q' q:id='2' p:id='3'/>"
    "<!-- <e> --><?note ? ?><![CDATA[<e>]]]></e >\n"
).encode()
DAMAGE = [
    *(bytes([byte]) for byte in b"<>/&;\"'= :-1x?!\x00\xc3\xff"),
    *(b"]]>", b"--", b"<a>", b"</e>", b"<a/>", b"&#0;", b"&nope;", b"z:", b"\xef\xbf\xbe", b""),
    *(b" id='1'", b" xmlns:p=''", b" xmlns:p='urn:q'", b" xmlns:xml='urn:x'", b"<?xml ?>"),
]


def meaning(element: ElementTree.Element) -> list[object]:
    return [(node.tag, node.attrib, node.text, node is element or node.tail) for node in element.iter()]


@pytest.mark.parametrize("seed", range(400))
def test_expat_agrees(seed: int, tmp_path: Path) -> None:
    rng = random.Random(seed)
    at = rng.randrange(len(ITEM))
    damaged = ITEM[:at] + rng.choice(DAMAGE) + ITEM[at + rng.randrange(2) :]
    document = PROLOG + b"<r xmlns='urn:r' xmlns:p='urn:p'>" + ITEM + damaged + ITEM * 3 + b"</r>"
    command = [FRAGMENTA, "split", "xml", "-", "-o", str(tmp_path / "parts")]
    split = subprocess.run(command, input=document, capture_output=True, check=False)
    try:
        expected = [meaning(item) for item in ElementTree.fromstring(document)]
    except ElementTree.ParseError:
        assert split.returncode == 1, damaged
        return
    assert split.returncode == 0, split.stderr
    parts = sorted(path for path in (tmp_path / "parts").iterdir() if not path.name.startswith("_manifest"))
    assert [meaning(ElementTree.fromstring(part.read_bytes())) for part in parts] == expected
