"""Benchmarks, and users' own files."""

from pljax.data._dataset import Dataset, Split
from pljax.data._load import load

__all__ = ["Dataset", "Split", "load"]
