"""A refit changes its folder as a whole, whatever happens meanwhile."""

import itertools
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pljax
from pljax import InputError
from tests.helpers import assert_refused
from tests.simulated import answered, graded_panel

pytestmark = pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")
PANEL, TRUTH = graded_panel(200)


class Killed(BaseException):
    pass


@pytest.fixture
def filled(tmp_path):
    """A folder in its second round, whose ``to-check.csv`` is filled in."""
    out = tmp_path / "filled"
    first = answered(pljax.fit(PANEL, out=out, checks=10).to_check, TRUTH)
    second = answered(pljax.fit(PANEL, out=out, checks=10, verified=first).to_check, TRUTH)
    second.to_csv(out / "to-check.csv", index=False)
    return out


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if "edited" not in path.name}


def test_the_same_command_works_after_a_kill_at_any_step(filled, tmp_path, monkeypatch):
    def refit(out):
        return pljax.fit(PANEL, out=out, verified=str(out / "to-check.csv"))

    for last in itertools.count():
        out = shutil.copytree(filled, tmp_path / str(last))
        steps = itertools.count()

        def mortal(action, steps=steps, last=last):
            def step(*arguments, **keywords):
                if next(steps) >= last:  # no clean-up runs after a kill either
                    raise Killed
                return action(*arguments, **keywords)

            return step

        with monkeypatch.context() as patch:
            for owner, name in (
                (Path, "replace"),
                (Path, "rename"),
                (Path, "rmdir"),
                (shutil, "rmtree"),
            ):
                patch.setattr(owner, name, mortal(getattr(owner, name)))
            try:
                refit(out)
                break
            except Killed:
                pass
        loaded = pljax.load(shutil.copytree(out, tmp_path / f"{last}-loaded"))
        assert (loaded.labels.probability == 1).sum() == loaded.summary["verified_rows"]
        assert refit(out).summary["verified_rows"] == 120
    assert last > 25


def test_a_file_that_is_held_open_leaves_the_old_folder_whole(cli, filled, tmp_path, monkeypatch):
    PANEL.to_csv(tmp_path / "a.csv", index=False)
    before = contents(filled)
    replace = Path.replace

    def as_on_windows(path, target):
        if filled / "to-check.csv" in (path, target):
            raise PermissionError(13, "The process cannot access the file")
        return replace(path, target)

    command = ("fit", tmp_path / "a.csv", "--verified", filled / "to-check.csv", "--out", filled)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        assert_refused(cli(*command), "to-check.csv", "Close the program")
    assert contents(filled) == before
    assert cli(*command).status == 0


def test_answers_that_were_not_passed_on_are_kept_and_named(filled):
    with pytest.warns(pljax.errors.InputWarning, match="to-check-edited-1.csv. Its answers count"):
        pljax.fit(PANEL, out=filled)
    assert pd.read_csv(filled / "to-check-edited-1.csv").verified.notna().all()


def test_a_loaded_fit_keeps_its_own_labels(filled):
    loaded = pljax.load(filled)
    pljax.fit(PANEL[:100], out=filled, verified=filled / "to-check.csv")
    assert len(loaded.labels) == 200


@pytest.mark.parametrize("cut", ["empty", "in a line", "after a line", "in the last line"])
def test_cut_labels_are_called_damaged(filled, cut):
    content = (filled / "labels.csv").read_bytes()
    end = {"empty": 0, "in a line": 500, "after a line": content.index(b"\n", 500) + 1}.get(cut, -4)
    (filled / "labels.csv").write_bytes(content[:end])
    fitted = pljax.load(filled)
    with pytest.raises(InputError, match=r"labels\.csv is damaged"):
        _ = fitted.labels
    assert len(fitted.predict(PANEL)) == 200
