"""RecordPath's date patterns, zones and regexes against Java's, which are what NiFi uses."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import fragmenta
import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("FRAGMENTA_SLOW") or not shutil.which("java"), reason="slow, and needs Java 17 or later"
)

# Each line of input is an operation and three arguments, and each line of output its result or "error".
PROGRAM = r"""
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;

public class Oracle {
    static String answer(String[] a) {
        if (a[0].equals("replace")) return a[1].replaceAll(a[2], a[3]);
        DateTimeFormatter pattern = DateTimeFormatter.ofPattern(a[2], Locale.US);
        if (a[0].equals("parse")) return ZonedDateTime.parse(a[1], pattern).toInstant().toString();
        return Instant.ofEpochMilli(Long.parseLong(a[1])).atZone(ZoneId.of(a[3], ZoneId.SHORT_IDS)).format(pattern);
    }

    public static void main(String[] arguments) {
        for (Scanner in = new Scanner(System.in, "UTF-8"); in.hasNextLine();) {
            String[] line = in.nextLine().split("\u001f", -1);
            try {
                System.out.writeBytes((answer(line) + "\n").getBytes("UTF-8"));
            } catch (Exception refused) {
                System.out.println("error");
            }
        }
        System.out.flush();
    }
}
"""
Case = tuple[str, str, str, str]

SHORT_IDS = (
    "ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT EST HST IET IST JST MIT MST NET NST PLT PNT PRT PST SST VST"
)
IN_TEXT = "PST PDT EST EDT CST MST HST JST KST CET CEST EEST AEST NZST HKT SGT MSK AKST SAST UTC GMT Europe/Paris"
CLASSES = "Alnum Alpha ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit L Lu IsLatin"
TEXT = "aB3 \t<é>+$^`|~«»-_.Ω\u00a0"


def cases() -> list[Case]:
    instants = ["1720078200123", "1704150005000"]
    # Weeks are ISO's, as the manual says, and `z` has the abbreviations of the time zone database.
    fields = [letter * count for letter in "yuQMLdDEHkhKmsSXxZV" for count in range(1, 7)]
    found: list[Case] = [
        ("format", instant, field, zone)
        for instant in instants
        for field in fields
        for zone in ["UTC", "Asia/Kolkata", "America/New_York"]
    ]
    found += [("format", instant, "yyyy-MM-dd HH:mm XXX", zone) for instant in instants for zone in SHORT_IDS.split()]
    found += [("parse", f"2024-07-04 00:30 {zone}", "yyyy-MM-dd HH:mm z", "") for zone in IN_TEXT.split()]
    regexes = [rf"{form}{{{name}}}" for name in CLASSES.split() for form in [r"\p", r"\P"]]
    regexes += [r"\<", r"\>", r"\h", r"\H", r"\v", r"\Q+$^\E", r"[\Q^-\E]", r"[\d-.]", r"[^\p{Punct}a]", r"[a-z&&[^a]]"]
    found += [("replace", TEXT, regex, "#") for regex in regexes]
    templates = ["$1", "$2", "$10", "${x}", "${y}", "${x", "$x", "$", "\\", r"\$1", r"\\", "$0$1"]
    return found + [("replace", TEXT, "(?<x>B)", template) for template in templates]


def ours(case: Case) -> str:
    operation, first, pattern, last = case
    path = {
        "format": "format(toNumber(/a), /b, /c)",
        "parse": "toDate(/a, /b)",
        "replace": "replaceRegex(/a, /b, /c)",
    }[operation]
    try:
        [value] = fragmenta.RecordPath(path).evaluate(json.dumps({"a": first, "b": pattern, "c": last}))
    except fragmenta.Error:
        return "error"
    return str(json.loads(value))


def test_results_and_refusals_are_javas(tmp_path: Path) -> None:
    (tmp_path / "Oracle.java").write_text(PROGRAM)
    asked = "".join("\x1f".join(case) + "\n" for case in cases())
    java = subprocess.run(["java", tmp_path / "Oracle.java"], input=asked.encode(), capture_output=True, check=True)
    answers = zip(cases(), java.stdout.decode().splitlines(), strict=True)
    assert [(case, ours(case), answer) for case, answer in answers if ours(case) != answer] == []
