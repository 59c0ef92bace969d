"""The dense blocks on one scale, on which a few wild cells have no effect."""

import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy.special

from pljax.features._inputs import Inputs

_ROWS_FOR_STATISTICS = 20_000
_MOST_LEVELS = 100
_FARTHEST = 5.0  # deviations


def _widened(inputs: Inputs, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers, then indicators of gaps and categories, then embeddings; and each one's column."""
    table, numbers = inputs.table, np.flatnonzero(inputs.levels == 0)
    parts, columns = [table[:, numbers], np.isnan(table[:, gaps])], [numbers, gaps]
    for column in np.flatnonzero(inputs.levels):
        parts.append(table[:, column, None] == np.arange(min(inputs.levels[column], _MOST_LEVELS)))
        columns.append(np.full(parts[-1].shape[1], column))
    if inputs.embedded is not None:
        parts.append(inputs.embedded)
        columns.append(np.full(inputs.embedded.shape[1], table.shape[1]))
    return np.concatenate(parts, 1, dtype=np.result_type(table, np.float32)), np.concatenate(
        columns
    )


class Scaler(NamedTuple):
    """`gaps` are the columns whose gaps get an indicator. The others are by scaled column."""

    gaps: np.ndarray
    offset: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs) -> "Scaler":
        inputs = inputs.take(slice(None, None, len(inputs) // _ROWS_FOR_STATISTICS + 1))
        gaps = np.flatnonzero(np.isnan(inputs.table).any(0) & (inputs.levels == 0))
        values, columns = _widened(inputs, gaps)
        binary = ((values == 0) | (values == 1) | np.isnan(values)).all(0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a column may be all gaps
            low, high = (np.nanquantile if np.isnan(values).any() else np.quantile)(
                values, [0.02, 0.98], 0
            ).reshape(2, -1)
            reach = np.where(high > low, 2 * (high - low), np.inf)
            values = values.clip(low - reach, high + reach)
            offset, spread = np.nanmean(values, 0, np.float64), np.nanstd(values, 0, np.float64)
        if (embedded := columns == inputs.table.shape[1]).any():
            spread[embedded] = np.sqrt(np.square(spread[embedded]).mean())
        # Standardised, the indicator of a rare category would outweigh every measurement.
        varies = spread > 1e-12 * np.abs(offset)
        factor = varies / np.where(binary | ~varies, 1, spread)
        return cls(gaps, np.where(np.isnan(offset), 0, offset), factor)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """Float32, with the mean for a gap."""
        values = (_widened(inputs, self.gaps)[0] - self.offset) * self.factor
        return np.nan_to_num(values.clip(-_FARTHEST, _FARTHEST).astype(np.float32), copy=False)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"gaps": self.gaps, "offset": self.offset, "factor": self.factor}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Scaler":
        return cls(arrays["gaps"], arrays["offset"], arrays["factor"])

    def columns(self, inputs: Inputs) -> np.ndarray:
        """The table's column that each scaled one comes from. Embeddings come after the last."""
        return _widened(inputs.take(slice(0, 1)), self.gaps)[1]


def relevance(scaled: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each column's variance that the class weights explain, and its p-value."""
    basis, strengths, _ = np.linalg.svd(weights - weights.mean(0), full_matrices=False)
    basis = basis[:, strengths > 1e-6 * max(strengths.max(), 1)].astype(np.float32)
    centred, (rows, degrees) = scaled - scaled.mean(0), basis.shape
    share = np.square(basis.T @ centred).sum(0) / np.square(centred).sum(0).clip(1e-12)
    share = share.clip(0, 1).astype(float)
    return share, scipy.special.betaincc(max(degrees, 1) / 2, max(rows - degrees - 1, 1) / 2, share)
