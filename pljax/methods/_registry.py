"""Methods by name: ours, and users' own."""

import copyreg
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pljax import _own, losses
from pljax.errors import InputError, unknown_name
from pljax.methods._alim import alim
from pljax.methods._crdpll import crdpll
from pljax.methods._dirk import dirk
from pljax.methods._idgp import idgp
from pljax.methods._noise_aware import noise_aware
from pljax.methods._objective import Objective
from pljax.methods._pairs import by_batch, by_pair
from pljax.methods._papi import papi
from pljax.methods._pico import pico
from pljax.methods._pico_plus import pico_plus
from pljax.methods._pop import pop
from pljax.methods._record import Method, stateless
from pljax.methods._weighted import cavl, leveraged, proden, rc


class Entry(NamedTuple):
    """Attributes:
    build: its keyword arguments, which all have defaults, are the method's options.
    protocol: whose defaults it takes.
    source: who published it.
    needs_truth: it is handed the true labels, as sets of one.
    psi: of a leveraged loss that has no such option, for the theory's warnings.
    """

    build: Callable[..., Any]
    protocol: str
    source: str
    needs_truth: bool = False
    psi: str | None = None


def _plain(loss: Callable[..., jax.Array], **fixed: Any) -> Callable[..., Method]:
    """A loss without state, whose keyword arguments are the options."""

    def build(**options: Any) -> Method:
        return stateless(loss, **fixed, **options)

    parameters = inspect.signature(loss).parameters.values()
    free = [each for each in parameters if each.default is not each.empty]
    build.__signature__ = inspect.Signature([e for e in free if e.name not in fixed])  # type: ignore[attr-defined]
    return build


def _lw(psi: str, usual_beta: float) -> Callable[..., Method]:
    return lambda beta=usual_beta, start="uniform": leveraged(beta=beta, psi=psi, start=start)


_LV, _WEN, _FENG = "Lv et al. 2021", "Wen et al. 2021", "Feng et al. 2020"
_ENTRIES = {
    "mae": Entry(_plain(losses.mae), "paper", _LV),
    "mse": Entry(_plain(losses.mse), "paper", _LV),
    "rce": Entry(_plain(losses.rce), "paper", _LV),
    "gce": Entry(_plain(losses.gce), "paper", _LV),
    "pce": Entry(_plain(losses.pce), "paper", _LV),
    "cce": Entry(_plain(losses.cce), "paper", _LV),
    "focal": Entry(_plain(losses.focal), "paper", _LV),
    "uniform-target": Entry(_plain(losses.uniform_target), "paper", _LV),
    "lw-sigmoid": Entry(_lw("sigmoid", 1.0), "slides", _WEN, psi="sigmoid"),
    "lw-ce": Entry(_lw("cross_entropy", 2.0), "slides", _WEN),
    "lw": Entry(leveraged, "slides", _WEN),
    "cc": Entry(_plain(losses.cc), "slides", _FENG),
    "proden": Entry(proden, "slides", "Lv et al. 2020"),
    "rc": Entry(rc, "slides", _FENG),
    "cavl": Entry(cavl, "slides", "Zhang et al. 2022"),
    "pop": Entry(pop, "slides", "Xu et al. 2023"),
    "exp": Entry(_plain(losses.exp), "slides", _FENG),
    "mcl-gce": Entry(_plain(losses.mcl, base="gce"), "slides", _FENG),
    "mcl-mse": Entry(_plain(losses.mcl, base="mse", q=1.0), "slides", _FENG),
    "scl-nl": Entry(_plain(losses.scl_nl), "slides", "Chou et al. 2020"),
    "scl-exp": Entry(_plain(losses.scl_exp), "slides", "Chou et al. 2020"),
    "pc": Entry(by_pair(losses.pc), "slides", "Ishida et al. 2017"),
    "forward": Entry(by_pair(losses.forward), "slides", "Yu et al. 2018"),
    "nn": Entry(by_batch(losses.nn), "slides", "Ishida et al. 2019"),
    "ga": Entry(by_batch(losses.ga), "slides", "Ishida et al. 2019"),
    "scl-lw": Entry(by_pair(losses.scl_lw), "slides", "Gao and Zhang 2021"),
    "op-w": Entry(by_pair(losses.op_w), "slides", "Liu et al. 2023"),
    "crdpll": Entry(crdpll, "augmented", "Wu et al. 2022"),
    "dirk": Entry(dirk, "augmented", "Wu et al. 2024"),
    "papi": Entry(papi, "augmented", "Xia et al. 2023"),
    "pico": Entry(pico, "augmented", "Wang et al. 2022"),
    "pico-plus": Entry(pico_plus, "augmented", "Wang et al. 2024"),
    "alim": Entry(alim, "augmented", "Xu et al. 2023"),
    "idgp": Entry(idgp, "augmented", "Qiao et al. 2023"),
    "noise-aware": Entry(noise_aware, "noise-aware", "pljax"),
    "supervised": Entry(_plain(losses.cce), "slides", "pljax", needs_truth=True),
}
# How each built method was asked for. That is its name in checkpoints, and how it is pickled.
_ORIGINS: dict[Method | Objective, tuple[str, dict[str, Any]]] = {}


def names() -> tuple[str, ...]:
    """The names of the built-in methods."""
    return tuple(_ENTRIES)


def needs_truth(name: str) -> bool:
    return name in _ENTRIES and _ENTRIES[name].needs_truth


@functools.cache
def _always(method: Any) -> Callable[[], Any]:
    return lambda: method


def _builder(name: str) -> Callable[..., Any]:
    if name in _ENTRIES:
        return _ENTRIES[name].build
    if not _own.is_own(name):
        raise unknown_name("loss", name, _ENTRIES)
    return found if callable(found := _own.find(name)) else _always(found)


def entry(name: str) -> Entry:
    return _ENTRIES.get(name) or Entry(_builder(name), get(name).protocol or "paper", name)


def default_options(name: str) -> dict[str, Any]:
    parameters = inspect.signature(_builder(name)).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


@functools.cache
def _build(builder: Callable[..., Any], name: str, options: tuple[tuple[str, Any], ...]) -> Any:
    cure = f"{name} must be a function whose arguments have defaults, and that returns a Method."
    try:
        inspect.signature(builder).bind(**dict(options))
    except TypeError:
        raise InputError(f"{cure} Wrap a plain loss in pljax.methods.stateless.") from None
    method = builder(**dict(options))
    if not isinstance(method, Method | Objective):
        raise InputError(cure)
    if name in _ENTRIES and isinstance(method, Method):
        # A dry trace meets the losses' own checks now, instead of in the first step.
        jax.eval_shape(
            lambda mask: method.loss(jnp.zeros(mask.shape), mask, method.init(mask)),
            jax.ShapeDtypeStruct((2, 3), bool),
        )
    _ORIGINS.setdefault(method, (name, dict(options)))
    return method


def get(name: str, **options: Any) -> Any:
    """The `Method` or `Objective` that ``--loss`` calls `name`.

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
    return _build(_builder(name), name, tuple(sorted((defaults | options).items())))


def describe(method: Method | Objective) -> str:
    """A name that another process gives the same method too."""
    if method not in _ORIGINS:
        return _own.name_of(method)
    name, options = _ORIGINS[method]
    return " ".join([name, *(f"{option}={value}" for option, value in options.items())])


def _reduce(method: Any) -> tuple[Any, ...]:
    name, options = _ORIGINS.get(method, ("", {}))
    if name in _ENTRIES:
        return functools.partial(get, name, **options), ()
    return functools.partial(method.__class__, **vars(method)), ()


copyreg.pickle(Method, _reduce)
copyreg.pickle(Objective, _reduce)
