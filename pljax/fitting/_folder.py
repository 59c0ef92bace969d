"""What ``fit --out`` holds. The folder changes as a whole, and a person's edits are never lost."""

import contextlib
import hashlib
import itertools
import shutil
import warnings
from pathlib import Path
from typing import Any

from pljax._archives import read_npz
from pljax._files import atomic_file, check_output_folder, digest
from pljax.errors import InputError, InputWarning
from pljax.fitting import _saved
from pljax.fitting._classifier import Classifier
from pljax.fitting._saved import MODEL_FILE

GENERATOR = '<meta name="generator" content="pljax'
REPORT = "report.html"
LABELS = "labels.csv"
TO_CHECK = "to-check.csv"
VOTERS = "voters.csv"
VERIFIED = "verified.csv"
_TABLES = (LABELS, TO_CHECK, VOTERS)
_WRITING, _WRITTEN = ".writing", ".written"


def check_out(folder: Path, source: Any) -> None:
    report, model = folder / REPORT, folder / MODEL_FILE
    if isinstance(source, str | Path) and Path(source).resolve() in [
        (folder / name).resolve() for name in (*_TABLES, VERIFIED, REPORT, MODEL_FILE)
    ]:
        raise InputError(f"fit would overwrite {source}. Choose another --out.")
    ours = (
        report.is_file()
        and GENERATOR.encode() in report.read_bytes()[:500]
        and (folder / LABELS).exists()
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
        written = about.get("digests") or {LABELS: about["reading"].get("labels_digest")}
    # Verified labels are a person's work too, unless the new file still has them all.
    old = (
        (folder / VERIFIED).read_text("utf-8", "replace").splitlines()
        if (folder / VERIFIED).exists()
        else []
    )
    dropped = set(old) - set(files.get(VERIFIED, "").splitlines())
    for path in [folder / name for name in (*_TABLES, VERIFIED) if (folder / name).exists()]:
        if dropped if path.name == VERIFIED else digest(path) != written.get(path.name):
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
            for name in (*_TABLES, VERIFIED, REPORT):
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
