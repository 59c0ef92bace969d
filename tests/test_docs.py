"""Every example in the README and the docs runs."""

import re
import shlex
import shutil

import pytest

from pljax._settings import SETTINGS, grid_of
from pljax.cli import main
from pljax.cli._parser import keywords, parse
from pljax.runs.config import expand
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_command(line):
    """Commands that need a download or a cluster are checked up to where they would start."""
    words = shlex.split(line.replace("python experiments/run.py", "pljax run"), comments=True)
    if words[:1] == ["python"]:
        assert (ROOT / words[1]).is_file()
    if "pljax" not in words:
        return
    words = words[words.index("pljax") + 1 :]
    if "--encoder" in words:
        assert parse(words).encoder
    elif words[0] == "run" and re.search("mnist|cifar", line):
        settings = {name: each for name, each in keywords(parse(words)).items() if name in SETTINGS}
        assert len(expand(grid_of(settings))) == 1
    else:
        too_long = words[0] == "sweep" and re.search("mnist|cifar|experiments/", line)
        assert main([*words, "--dry-run"] if too_long else words) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples(page, tmp_path, monkeypatch, capsys):
    for folder in ("experiments/recipes", "docs/tutorial"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("checkpoints")
        )
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for language, title, code in BLOCK.findall(text):
        if title:
            (tmp_path / title).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_command(line)
        elif language == "output":
            # Figures may differ in their last digits on another machine; the words may not.
            words = re.sub(r"[\d.\s]+", "", capsys.readouterr().out)
            assert all(re.sub(r"[\d.\s]+", "", line) in words for line in code.splitlines())
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target
