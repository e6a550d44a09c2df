"""The tutorial runs as it stands, on a week of the earthquake feed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.mark.skipif("FRAGMENTA_SUITES" not in os.environ, reason="it needs the real files")
def test_the_tutorial_on_the_suite_s_earthquakes(tmp_path):
    shutil.copyfile(Path(os.environ["FRAGMENTA_SUITES"], "real/earthquakes.json"), tmp_path / "quakes.json")
    path = f"{Path(os.environ['FRAGMENTA']).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "text": True, "stderr": subprocess.STDOUT}
    printed = subprocess.check_output(["bash", "-ec", blocks("sh")], **options).splitlines()
    shown = [line for line in blocks("text").splitlines() if line != "..." and not line.startswith("curl")]
    assert [line for line in shown if line not in printed] == []
    assert "earthquake" in subprocess.check_output([sys.executable, "-c", blocks("py")], **options)

    expected = json.loads((tmp_path / "quakes.json").read_text())
    for feature in expected["features"]:
        del feature["properties"]["url"], feature["properties"]["detail"]
    assert json.loads((tmp_path / "small.json").read_text()) == expected
