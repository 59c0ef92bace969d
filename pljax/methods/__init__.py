"""Methods: a loss with its per-example state, as a record of pure functions."""

from pljax.methods._record import Epoch, Method, MethodState, stateless
from pljax.methods._registry import get, names

__all__ = ["Epoch", "Method", "MethodState", "get", "names", "stateless"]
