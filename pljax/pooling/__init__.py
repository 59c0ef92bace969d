"""Scores of classes in NumPy, and their weighted sum. A fit uses these, and never waits for JAX."""

from pljax.pooling._pool import Pool, fit_pool
from pljax.pooling._softmax import IMPOSSIBLE, is_ruled_out, log_evidence, log_softmax, softmax

__all__: list[str] = []
