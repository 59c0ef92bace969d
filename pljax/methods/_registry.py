"""Methods by name: ours, and those in users' own modules."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp

from pljax import losses
from pljax.errors import InputError, unknown_name
from pljax.methods._noise_aware import noise_aware
from pljax.methods._record import Method, stateless
from pljax.methods._weighted import cavl, leveraged, pop, proden, rc

Factory = Callable[..., Method]

_FACTORIES: dict[str, Any] = {
    "mae": lambda: stateless(losses.mae),
    "mse": lambda: stateless(losses.mse),
    "rce": lambda log_zero=-4.0: stateless(losses.rce, log_zero=log_zero),
    "gce": lambda q=0.7: stateless(losses.gce, q=q),
    "pce": lambda tau=10.0: stateless(losses.pce, tau=tau),
    "cce": lambda: stateless(losses.cce),
    "focal": lambda gamma=0.5: stateless(losses.focal, gamma=gamma),
    "uniform-target": lambda base="gce", q=0.7: stateless(losses.uniform_target, base=base, q=q),
    "lw-sigmoid": lambda beta=1.0: leveraged(beta=beta, psi="sigmoid"),
    "lw-ce": lambda beta=2.0: leveraged(beta=beta, psi="cross_entropy"),
    "lw": leveraged,
    "cc": lambda: stateless(losses.cc),
    "proden": proden,
    "rc": rc,
    "cavl": cavl,
    "pop": pop,
    "exp": lambda: stateless(losses.exp),
    "mcl-gce": lambda q=0.7: stateless(losses.mcl, base="gce", q=q),
    "mcl-mse": lambda: stateless(losses.mcl, base="mse"),
    "scl-nl": lambda: stateless(losses.scl_nl),
    "scl-exp": lambda: stateless(losses.scl_exp),
    "noise-aware": noise_aware,
    # `pljax run` hands this one the true labels, as sets of one.
    "supervised": lambda: stateless(losses.cce),
}


def names() -> tuple[str, ...]:
    """The names of the built-in methods."""
    return tuple(_FACTORIES)


@functools.cache
def _module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        if not all(part.isidentifier() for part in source.split(".")):
            raise InputError(f"{source!r} is not a module's name. Name a method as FILE.py:NAME.")
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            # Unlike `python -m pljax`, the `pljax` script does not search the current folder.
            if (nearby := Path(*source.split(".")).with_suffix(".py")).is_file():
                return _module(str(nearby.resolve()))
            raise InputError(
                f"Cannot import {source!r}: {error}. Install it, or name its file as FILE.py:NAME."
            ) from None
    spec = importlib.util.spec_from_file_location(f"_pljax_user_{Path(source).stem}", source)
    if not Path(source).is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no file {source}. Name a method as FILE.py:NAME.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _module_of(name: str) -> ModuleType:
    source = name.rpartition(":")[0]
    return _module(str(Path(source).resolve()) if source.endswith(".py") else source)


def source_file(name: str) -> Path | None:
    """Where a user's own method is written."""
    file = None if name in _FACTORIES else getattr(_module_of(name), "__file__", None)
    return Path(file) if file else None


def _factory(name: str) -> Factory:
    if name in _FACTORIES:
        return _FACTORIES[name]
    source, _, attribute = name.rpartition(":")
    if not source:
        raise unknown_name("loss", name, _FACTORIES)
    module = _module_of(name)
    found = getattr(module, attribute, None)
    if isinstance(found, Method):
        return lambda: found
    if not callable(found):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise unknown_name(f"method in {source}", attribute, public)
    return found


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(_factory(name)).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


@functools.cache
def _build(factory: Factory, name: str, options: tuple[tuple[str, Any], ...]) -> Method:
    cure = f"{name} must be a function whose arguments have defaults, and that returns a Method."
    try:
        inspect.signature(factory).bind(**dict(options))
    except TypeError:
        raise InputError(f"{cure} Wrap a plain loss in pljax.methods.stateless.") from None
    method = factory(**dict(options))
    if not isinstance(method, Method):
        raise InputError(cure)
    if name in _FACTORIES:
        # A dry trace meets the losses' own checks now, instead of in the first step.
        jax.eval_shape(
            lambda mask: method.loss(jnp.zeros(mask.shape), mask, method.init(mask)),
            jax.ShapeDtypeStruct((2, 3), bool),
        )
    return method


def get(name: str, **options: Any) -> Method:
    """The method that ``--loss`` calls `name`.

    Args:
      name: one of `names`, or your own as ``module:function`` or ``file.py:function``.
      **options: the method's own, such as ``beta=2.0``.

    Returns:
      The same object for the same arguments, so that runs share compiled code.
    """
    defaults = default_options(name)
    for option, value in options.items():
        if option not in defaults:
            raise unknown_name(f"option of {name}", option, defaults or ["(it has none)"])
        if isinstance(defaults[option], int | float) and isinstance(value, str):
            raise InputError(f"{option} of {name} must be a number, not {value!r}.")
    return _build(_factory(name), name, tuple(sorted((defaults | options).items())))
