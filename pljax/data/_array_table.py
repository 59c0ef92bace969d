"""A `Table` from a file's arrays."""

import numpy as np

from pljax.data._array_labels import find_candidates, find_test_truth, find_truth, indices
from pljax.data._limits import check_mask_size
from pljax.data._table import Roles, Table
from pljax.data._variables import Variables, says
from pljax.errors import InputError, listing


def _training_rows(file: Variables, roles: Roles) -> tuple[str, int, list[str]]:
    """The training features, their number of rows, and the label arrays that match them."""
    given = [file.require(name) for name in (*(roles.candidates or ()), roles.truth) if name]
    features = [name for name in file.feature_names() if name not in given]
    if roles.features:
        features = [file.require(roles.features[0])]
    else:
        features = [n for n in features if not says(n, "test") and not says(n, "unlabelled")]
    labels = [name for name in file.label_names(features) if not says(name, "test")]

    def rows_of(name: str) -> int:
        shape = file.arrays[name].shape
        lengths = {size for each in given[:1] or labels for size in file.arrays[each].shape}
        return max({shape[0], shape[-1]} & lengths - {1}, default=0)

    main = file.one([name for name in features if rows_of(name)], "features", "features")
    if main is None:
        raise InputError(
            f"Found no features with labels for the same rows in {file.path}. It has "
            f"{file.describe(list(file.arrays)) or 'no arrays'}.\nIt needs a feature matrix and "
            "a 0/1 matrix of candidates. Name them with --features and --candidates."
        )
    rows = rows_of(main)
    for name in given:
        if file.by_rows(name, rows) is None:
            raise InputError(f"{file.describe([name])} does not match the {rows} rows of {main}.")
    return main, rows, [name for name in labels if file.by_rows(name, rows) is not None]


def _class_names(file: Variables, k: int) -> str | None:
    fitting = [
        name
        for name, array in file.arrays.items()
        if says(name, "names")
        and not says(name, "features")
        and array.size == len(set(array.flat)) == k
    ]
    return max(fitting, key=lambda name: says(name, "labels"), default=None)


def table_of(file: Variables, roles: Roles) -> Table:
    if len(roles.candidates or ()) > 1 or len(roles.features or ()) > 1:
        raise InputError(f"For {file.path}, --candidates and --features take one variable each.")
    main, rows, labels = _training_rows(file, roles)
    truth_name = file.require(roles.truth) if roles.truth else None
    labels = [name for name in labels if name != truth_name]
    sets_name = (
        file.require(roles.candidates[0])
        if roles.candidates
        else find_candidates(file, labels, rows)
    )
    mask, classes, naming = None, list[str](), None
    if sets_name and file.is_mask(sets_name):
        mask = file.mask(sets_name, rows)
        check_mask_size(*mask.shape)
        classes = [str(j + file.base) for j in range(mask.shape[1])]
        if naming := _class_names(file, len(classes)):
            classes = [str(each).strip() for each in file.arrays[naming].flat]
    elif sets_name:
        mask = indices(file, sets_name, rows, None, classes)[:, None] == np.arange(len(classes))
    truth_name = truth_name or find_truth(
        file, [name for name in labels if name != sets_name], mask
    )
    if not sets_name and not truth_name:
        raise InputError(f"Found no labels in {file.path}. Name them with --candidates.")

    numbered = mask if sets_name and file.is_mask(sets_name) else None
    features = [file.checked_features(main, file.by_rows(main, rows))]  # type: ignore[arg-type]
    truth = [
        indices(file, truth_name, rows, numbered, classes) if truth_name else np.full(rows, -1)
    ]
    sources: dict[str, list[str | None]] = {
        "features": [main],
        "candidates": [sets_name],
        "truth": [truth_name],
        "id": [],
    }
    is_test, notes = [np.zeros(rows, bool)], []
    for name, part in file.other_parts(main, features[0].shape[1:]):
        tested = (
            find_test_truth(file, len(part), len(classes) or None) if says(name, "test") else None
        )
        no_sets = None if numbered is None else np.zeros((len(part), len(classes)), bool)
        features.append(part)
        truth.append(
            indices(file, tested, len(part), no_sets, classes) if tested else np.full(len(part), -1)
        )
        is_test.append(np.full(len(part), says(name, "test")))
        sources["features"].append(name)
        sources["truth"].append(tested)
    inputs = np.concatenate(features) if features[1:] else features[0]
    candidates = np.zeros((len(inputs), len(classes)), bool)
    if mask is not None:
        candidates[:rows, : mask.shape[1]] = mask
    ids = [str(row + 1) for row in range(len(inputs))]
    for name in (
        [file.require(roles.id)] if roles.id else filter(lambda n: says(n, "id"), file.arrays)
    ):
        if file.arrays[name].size == len(ids):
            ids, sources["id"] = [str(each) for each in file.arrays[name].flat], [name]
        elif roles.id:
            raise InputError(
                f"{file.describe([name])} must have one id for each of {len(ids)} rows."
            )
    if gaps := int(np.isnan(inputs).sum()):
        notes.append(f"{gaps} values are missing. They get their column's mean.")
    used = {role: [name for name in names if name] for role, names in sources.items()}
    taken = {naming, *(name for names in used.values() for name in names)}
    if spare := [name for name in file.arrays if name not in taken]:
        notes.append(f"Not used: {listing(spare, 12)}.")
    return Table(
        file.path,
        inputs,
        {},
        candidates,
        np.concatenate(truth),
        classes,
        np.concatenate(is_test),
        ids,
        used,
        notes,
    )


def rows_to_predict(file: Variables, shape: tuple[int, ...], name: str | None) -> np.ndarray:
    """The named array, or all rows in the order of `table_of`."""
    names = [file.require(name)] if name else file.feature_names()
    fitting = {n: rows for n in names if (rows := file.with_row_shape(n, shape)) is not None}
    if not fitting:
        raise InputError(
            f"The model takes rows of {'×'.join(map(str, shape))} values, but {file.path} has "
            f"{file.describe(names) or 'no features'}. Give the features that it was trained on."
        )
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    plain = [n for n in fitting if not says(n, "test") and not says(n, "unlabelled")]
    main = file.one(plain, "features", "features") or ""
    others = [rows for _, rows in file.other_parts(main, shape)]
    return np.concatenate([fitting[main], *others] if main else others)
