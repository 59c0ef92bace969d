"""What ``fit --out`` holds. The folder changes as a whole, and a person's edits are never lost."""

import contextlib
import hashlib
import itertools
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from pljax._archives import read_npz
from pljax._files import atomic_file, check_output_folder, csv_text, digest
from pljax.errors import InputError, InputWarning
from pljax.fitting import _saved
from pljax.fitting._classifier import Classifier
from pljax.fitting._findings import Findings
from pljax.fitting._saved import MODEL_FILE
from pljax.fitting._verified import RANDOM, UNSURE

GENERATOR = '<meta name="generator" content="pljax'
REPORT = "report.html"
_TABLES = ("labels.csv", "to-check.csv", "voters.csv")
_VERIFIED = "verified.csv"
_WRITING, _WRITTEN = ".writing", ".written"
_MOST_OWN_COLUMNS = 200


def _csv(columns: dict[str, Any]) -> str:
    return csv_text(columns, zip(*columns.values(), strict=True))


def _joined(found: Findings, sets: np.ndarray) -> list[str]:
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    _, first, index = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return np.array(["|".join(found.classes[sets[row]]) for row in first], object)[index].tolist()


def _labels(found: Findings) -> str:
    columns: dict[str, Any] = {
        "id": found.table.ids,
        "label": found.classes[found.labels].tolist(),
        "probability": found.probability.round(6).tolist(),
        "doubtful": found.doubtful.astype(int).tolist(),
        "miss_probability": [
            each if each == each else None for each in found.miss.round(6).tolist()
        ],
        "candidates": _joined(found, found.said.candidates),
    }
    if found.table.is_test.any():
        columns["split"] = np.where(found.table.is_test, "test", "train").tolist()
    return _csv(columns)


def _to_check(found: Findings) -> str:
    """Without the model's own label, which would sway the checker."""
    random, unsure = found.to_check()
    rows, table = np.concatenate([random, unsure]), found.table
    columns = {
        "id": [table.ids[row] for row in rows],
        "reason": [RANDOM] * len(random) + [UNSURE] * len(unsure),
    }
    if table.sheet is not None:
        sheet, hidden = table.sheet.take(rows), table.sources["id"] + table.sources["truth"]
        hidden += table.found[1] if table.found and table.annotations.layout == "long" else []
        names = [name for name in sheet.columns if name not in hidden][:_MOST_OWN_COLUMNS]
        taken = ("id", "reason", "verified")
        columns |= {
            f"{n} (own)" if n.casefold() in taken else n: sheet.text(n).tolist() for n in names
        }
    if table.sheet is None or table.annotations.layout == "long":
        columns["candidates"] = _joined(found, found.said.candidates[rows])
    return _csv(columns | {"verified": [""] * len(rows)})


def files_of(found: Findings, report: str) -> dict[str, str]:
    files = {"labels.csv": _labels(found), "to-check.csv": _to_check(found), REPORT: report}
    if voters := found.voters:
        files["voters.csv"] = csv_text(voters[0], (each.values() for each in voters))
    if (rows := np.flatnonzero(found.verified.labels >= 0)).size:
        ids, reasons = (
            [found.table.ids[row] for row in rows],
            np.where(found.verified.random[rows], RANDOM, UNSURE),
        )
        files[_VERIFIED] = _csv(
            {
                "id": ids,
                "reason": reasons.tolist(),
                "verified": found.classes[found.labels[rows]].tolist(),
            }
        )
    return files


def check_out(folder: Path, source: Any) -> None:
    report, model = folder / REPORT, folder / MODEL_FILE
    if isinstance(source, str | Path) and Path(source).resolve() in [
        (folder / name).resolve() for name in (*_TABLES, _VERIFIED, REPORT, MODEL_FILE)
    ]:
        raise InputError(f"fit would overwrite {source}. Choose another --out.")
    ours = (
        report.is_file()
        and GENERATOR.encode() in report.read_bytes()[:500]
        and (folder / _TABLES[0]).exists()
    )
    check_output_folder(folder, [MODEL_FILE, _WRITING, _WRITTEN, *[REPORT] * ours])
    try:
        arrays = read_npz(model)
    except InputError:  # it is absent or damaged
        if (
            not ours
            and model.exists()
            and {each.name for each in folder.iterdir()} - {MODEL_FILE, ".lock"}
        ):
            check_output_folder(folder, [_WRITING, _WRITTEN])
        return
    if "about" not in arrays:
        raise InputError(f"{model} is not a pljax model. Choose another --out.")
    _saved.load(folder)  # refuses a newer one


def _keep_edits(folder: Path, files: dict[str, str]) -> None:
    """The report invites checking by hand, and that work must outlive the next fit."""
    written: dict[str, str] = {}
    with contextlib.suppress(InputError):
        about = _saved.load(folder)[1]
        written = about.get("digests") or {_TABLES[0]: about["reading"].get("labels_digest")}
    # Verified labels are a person's work too, unless the new file still has them all.
    old = (
        (folder / _VERIFIED).read_text("utf-8", "replace").splitlines()
        if (folder / _VERIFIED).exists()
        else []
    )
    dropped = set(old) - set(files.get(_VERIFIED, "").splitlines())
    for path in [folder / name for name in (*_TABLES, _VERIFIED) if (folder / name).exists()]:
        if dropped if path.name == _VERIFIED else digest(path) != written.get(path.name):
            names = (folder / f"{path.stem}-edited-{number}.csv" for number in itertools.count(1))
            with atomic_file(copy := next(name for name in names if not name.exists())) as file:
                file.write(path.read_bytes())
            warnings.warn(
                f"{path} may hold work by hand. It is kept as {copy}.", InputWarning, stacklevel=1
            )


def _move_in(folder: Path) -> None:
    """Finishes a change that is written whole. The old tables go before the old model does."""
    if (new := folder / _WRITTEN).is_dir():
        if (new / MODEL_FILE).exists():
            for name in (*_TABLES, _VERIFIED, REPORT):
                (folder / name).unlink(missing_ok=True)
            (new / MODEL_FILE).replace(folder / MODEL_FILE)
        for path in list(new.iterdir()):
            path.replace(folder / path.name)
        new.rmdir()


def write_folder(
    folder: Path, classifier: Classifier, files: dict[str, str], summary: dict[str, Any]
) -> None:
    """The caller holds the folder's lock."""
    _move_in(folder)
    contents = {name: text.encode() for name, text in files.items()}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    contents[MODEL_FILE] = _saved.as_bytes(classifier, {"digests": digests, "summary": summary})
    shutil.rmtree(folder / _WRITING, ignore_errors=True)
    (folder / _WRITING).mkdir()
    try:
        for name, content in contents.items():
            with atomic_file(folder / _WRITING / name) as file:
                file.write(content)
        _keep_edits(folder, files)
        (folder / _WRITING).rename(folder / _WRITTEN)
    finally:
        shutil.rmtree(folder / _WRITING, ignore_errors=True)
        _move_in(folder)


def read_folder(folder: Path) -> tuple[Classifier, dict[str, Path], dict[str, Any]]:
    """The classifier, the other files, and the summary."""
    _move_in(folder)
    classifier, about = _saved.load(folder)
    files = {name: folder / name for name in (*_TABLES, REPORT) if (folder / name).is_file()}
    return classifier, files, about.get("summary") or {"noise_rate": about["noise_rate"]}
