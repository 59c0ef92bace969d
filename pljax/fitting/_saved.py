"""``model.npz``: a fitted classifier with its preprocessing, as plain arrays.

"about" is JSON in bytes. "calibration/…" holds the held-out rows behind prediction sets. Format 2
has each learner under "models/NAME/…" by its fields' names, with "pool/…" and "noise/…".
"""

import io
import json
import typing
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from pljax import __version__
from pljax._archives import read_npz
from pljax.errors import InputError
from pljax.features import Extractor
from pljax.fitting import _format_1
from pljax.fitting._classifier import Calibration, Classifier
from pljax.learners import LEARNERS, Ensemble, Pool

FORMAT = 2
MODEL_FILE = "model.npz"
KIND = "pljax model"
_PLAIN = ("classes", "reading", "voters", "sharpness")
_SPARSE = ("data", "indices", "indptr", "shape")


def _flat(name: str, value: Any) -> dict[str, np.ndarray]:
    if scipy.sparse.issparse(value):
        value = {part: getattr(value, part) for part in _SPARSE}
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {
            k: v for key, each in value.items() for k, v in _flat(f"{name}/{key}", each).items()
        }
    return {} if value is None else {name: np.asarray(value)}


def _under(arrays: dict[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    return {
        key[len(name) + 1 :]: each for key, each in arrays.items() if key.startswith(f"{name}/")
    }


def _built(kind: Any, arrays: dict[str, np.ndarray], name: str) -> Any:
    inner = _under(arrays, name)
    if hasattr(kind, "_fields"):
        return kind(
            *(_built(each, inner, field) for field, each in typing.get_type_hints(kind).items())
        )
    if inner.keys() == set(_SPARSE):
        matrix = scipy.sparse.csr_array(tuple(inner[p] for p in _SPARSE[:3]), tuple(inner["shape"]))
        matrix.check_format()
        return matrix
    return arrays[name] if kind is np.ndarray else arrays.get(name, inner or None)


def as_bytes(classifier: Classifier, notes: dict[str, Any]) -> bytes:
    """`notes` are kept in "about"."""
    about = {"kind": KIND, "format": FORMAT, "pljax": __version__, **notes}
    about |= {name: getattr(classifier, name) for name in _PLAIN}
    about |= {"columns": classifier.extractor.columns, "encoder": classifier.extractor.encoder}
    about["learners"] = list(classifier.model.models)
    arrays = _flat("models", classifier.model.models) | _flat("pool", classifier.model.pool)
    arrays |= _flat("calibration", classifier.calibration) | _flat("noise", classifier.noise)
    if any(array.dtype == object for array in arrays.values()):
        raise InputError(
            "Only built-in models can be saved without a pickle. Drop --out or --model."
        )
    arrays["about"], file = np.frombuffer(json.dumps(about).encode(), np.uint8), io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _restore(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> Classifier:
    if about["format"] == 1:
        return _format_1.restore(about, lambda name: _under(arrays, name), arrays)
    models = {n: _built(LEARNERS[n].model, arrays, f"models/{n}") for n in about["learners"]}
    return Classifier(
        extractor=Extractor(about["columns"], about["encoder"]),
        model=Ensemble(models, _built(Pool, arrays, "pool")),
        calibration=_built(Calibration, arrays, "calibration"),
        noise=_under(arrays, "noise"),
        **{name: about[name] for name in _PLAIN},
    )


def load(folder: Path) -> tuple[Classifier, dict[str, Any]]:
    """The classifier, and all of "about"."""
    if not (path := folder / MODEL_FILE).is_file():
        raise InputError(f"{folder} has no {MODEL_FILE}. Name the --out of an earlier pljax fit.")
    try:
        arrays = read_npz(path)
        about = json.loads(arrays["about"].tobytes())
        if about["kind"] != KIND:
            raise ValueError
        if about["format"] <= FORMAT:
            return _restore(about, arrays), about
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or not a pljax model. Fit it again.") from None
    raise InputError(f"{path} comes from a newer pljax. Upgrade pljax to use it.")
