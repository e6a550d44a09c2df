"""The shell blocks of docs/recipes.md run as they stand."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8")
RECIPES = re.findall(r"^## ([^\n]*)\n\n```sh\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("script", [script for _, script in RECIPES], ids=[title for title, _ in RECIPES])
def test_recipe(script: str, tmp_path: Path) -> None:
    path = f"{Path(os.environ['FRAGMENTA']).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)


def test_no_recipe_is_passed_over() -> None:
    assert len(RECIPES) == PAGE.count("```sh") > 0
