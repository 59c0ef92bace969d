"""Benchmarks."""

from pljax.data._dataset import Dataset, RowView, Split, scaling_of
from pljax.data._load import BENCHMARKS, check_name, load

__all__ = ["Dataset", "Split", "load"]
