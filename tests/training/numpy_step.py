"""Whole training steps in float64 NumPy, from the papers' formulas.

Gradients are central differences, so nothing is shared with JAX. Each method is a function from
the state before a step to its loss, with all targets held fixed, and to the state after it.
"""

import jax
import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax


def network(params, x):
    """The logits and features of one hidden layer with tanh."""
    hidden = np.tanh(x @ params["Dense_0"]["kernel"] + params["Dense_0"]["bias"])
    return hidden @ params["Dense_1"]["kernel"] + params["Dense_1"]["bias"], hidden


def unit(v):
    return v / np.sqrt((v**2).sum(-1, keepdims=True) + 1e-12)


def embedding(params, x):
    first, second = params[1]
    hidden = np.maximum(network(params[0], x)[1] @ first["kernel"] + first["bias"], 0)
    return unit(hidden @ second["kernel"] + second["bias"])


def within(values, sets):
    return values * sets / (values * sets).sum(1, keepdims=True)


def ce(logits, targets):
    return -(targets * log_softmax(logits, 1)).sum(1)


def best(scores, sets):
    return np.where(sets, scores, -np.inf).argmax(1)


def slope(loss, params, direction):
    ends = [
        loss(jax.tree.map(lambda p, d, h=h: p + h * d, params, direction)) for h in (1e-6, -1e-6)
    ]
    return (ends[0] - ends[1]) / 2e-6


def prototypes_after(prototypes, embeddings, labels, keep):
    prototypes = prototypes.copy()
    for z, label in zip(embeddings, labels, strict=True):
        prototypes[label] = keep * prototypes[label] + (1 - keep) * z
    return unit(prototypes)


def contrast(anchors, pool, positives):
    """Row i is the pool's item i, and `positives(i, scores)` a mask over the pool."""
    losses = []
    for i, scores in enumerate(anchors @ pool.T / 0.07):
        others = np.arange(len(pool)) != i
        liked = positives(i, np.where(others, scores, -np.inf)) & others
        losses.append(logsumexp(scores[others]) - scores[liked].mean())
    return np.array(losses)


def mae(s):
    return (
        lambda p: (2 * (1 - softmax(network(p[0], s.x)[0], 1)) * s.sets).sum(1) / s.sets.sum(1),
        None,
    )


def proden(s):
    return lambda p: ce(network(p[0], s.x)[0], s.examples), within(s.p, s.sets)


def cavl(s):
    after = network(s.new[0], s.x)[0]
    return proden(s)[0], np.eye(s.k)[best(after * abs(1 - after), s.sets)]


def lw_ce(s):
    def loss(params):
        p = softmax(network(params[0], s.x)[0], 1)
        return -(s.examples * np.where(s.sets, np.log(p), 2 * np.log1p(-p))).sum(1)

    after = softmax(network(s.new[0], s.x)[0], 1)
    return loss, within(after, s.sets) + within(after, ~s.sets)


def by_pair(of_pair):
    def method(s):
        pairs = np.argwhere(~s.sets)
        return lambda p: np.array([of_pair(network(p[0], s.x)[0][i], c) for i, c in pairs]), None

    return method


def _op_w(g, c):
    r = softmax(-g) + 1e-18
    return -(softmax(g)[c] * softmax(1 / r)[c] + 1e-6) * np.log(r[c])


def by_batch(of_risks):
    def method(s):
        counts = (~s.sets).sum(0)
        share = counts / counts.sum()

        def loss(params):
            terms = -log_softmax(network(params[0], s.x)[0], 1)
            means = np.array([terms[~s.sets[:, c]].mean(0) for c in range(s.k)])
            return of_risks(share @ means - (s.k - 1) * share * means.diagonal(), counts)

        return loss, None

    return method


def crdpll(s):
    def loss(params):
        g = network(params[0], s.x)[0]
        against = -(np.log1p(-softmax(g, 1)) * ~s.sets).sum(1)
        return against + min(2 * s.progress, 1) * 3 * ce(g, s.examples)

    return loss, within(s.p, s.sets)


def dirk(s):
    t = softmax(network(s.shared, s.x)[0], 1)
    v = within(t, ~s.sets)
    a = (v.max(1) / (v.max(1) + np.where(s.sets, t, 1).min(1)))[:, None]
    return lambda p: ce(network(p[0], s.x)[0], a * within(t, s.sets) + (1 - a) * v), None


def papi(s):
    keep, (share, partner) = 0.95 - 0.15 * s.progress, s.mixing(8.0)
    w = keep * s.examples + (1 - keep) * within(s.p, s.sets)
    x, blend = (share * each + (1 - share) * each[partner] for each in (s.x, w))
    return (
        lambda p: ce(network(p[0], s.x)[0], w) + 2 * ce(embedding(p, x) @ s.shared.T / 0.3, blend),
        w,
    )


def _pico(s, memory, weights, labels, nearest):
    keep = 0.95 - 0.15 * s.progress
    pool_labels = np.concatenate([labels, labels, memory.queue.labels])

    def pull(params, positives=lambda i, _: pool_labels == labels[i]):
        queries = embedding(params, s.x)
        pool = np.concatenate([queries, embedding(memory.copy, s.x), memory.queue.embeddings])
        return contrast(queries, pool, positives)

    return keep * weights + (1 - keep) * np.eye(s.k)[nearest], pull, pool_labels


def _mix(s, targets):
    share, partner = s.mixing(4.0)
    x, blend = (
        max(share, 1 - share) * a + min(share, 1 - share) * a[partner] for a in (s.x, targets)
    )
    return lambda params: ce(network(params[0], x)[0], blend)


def pico(s):
    nearest = best(embedding(s.old, s.x) @ s.shared.prototypes.T, s.sets)
    w, pull, _ = _pico(s, s.shared, s.examples, best(s.p, s.sets), nearest)
    return lambda p: ce(network(p[0], s.x)[0], w) + 0.5 * pull(p), w


def alim(s):
    memory, log_trust = s.shared
    factor = np.where(s.sets, 1, np.exp(log_trust))
    r = softmax(embedding(s.old, s.x) @ memory.prototypes.T / 0.07, 1)
    w, pull, _ = _pico(s, memory, s.examples[0], (s.p * factor).argmax(1), (r * factor).argmax(1))
    return lambda p: ce(network(p[0], s.x)[0], w) + 0.5 * pull(p) + _mix(s, w)(p), w


def pico_plus(s):
    (weights, _, reliable), memory, rows = s.examples, s.shared[0], len(s.x)
    closeness = embedding(s.old, s.x) @ memory.prototypes.T
    labels = np.where(reliable, best(s.p, s.sets), s.p.argmax(1))
    w, pull, pool_labels = _pico(s, memory, weights, labels, best(closeness, s.sets))
    targets = np.where(reliable[:, None], w, softmax(closeness / 0.07, 1))
    trusted = np.concatenate([reliable, reliable, memory.queue.reliable])

    chosen = {}  # at the first call: a finite difference would break the ties between views

    def positives(i, scores):
        alike = (
            (pool_labels == labels[i]) & trusted if reliable[i] else scores >= np.sort(scores)[-16]
        )
        return chosen.setdefault(i, alike | (np.arange(len(scores)) == rows + i))

    def loss(params):
        own = ce(network(params[0], s.x)[0], targets)
        means = 2 * own[reliable].mean() + 0.1 * own[~reliable].mean()
        second = np.where(reliable, 0.5, 0.1) * pull(params, positives)
        return _mix(s, targets)(params) + means + 0.1 * pull(params) + second

    return loss, w


def idgp(s):
    w, b = s.examples
    joins = expit(network(s.old[1], s.x)[0])
    turned = np.where(np.eye(s.k)[w.argmax(1)] > 0, 1 - joins, joins)

    def loss(params):
        g, t = network(params[0], s.x)[0], expit(network(params[1], s.x)[0])
        binary = sum(-(y * np.log(t) + (1 - y) * np.log1p(-t)) for y in (b, s.sets * 1.0))
        rest = binary - within(s.p, s.sets) * np.log1p(-t) - b * np.log(t)
        return 3 * (2 * ce(g, w) + ce(g, within((1 - turned) / turned, s.sets)) + rest.sum(1))

    return loss, within(s.p, s.sets)


METHODS = {
    **{each.__name__.replace("_", "-"): each for each in (mae, proden, cavl, lw_ce, crdpll, dirk)},
    **{each.__name__.replace("_", "-"): each for each in (papi, pico, alim, pico_plus, idgp)},
    "pc": by_pair(lambda g, c: (len(g) - 1) * expit(g[c] - g).sum()),
    "forward": by_pair(lambda g, c: -np.log((1 - softmax(g)[c]) / (len(g) - 1))),
    "scl-lw": by_pair(
        lambda g, c: -(1 + (1 - softmax(g)[c]) / (len(g) - 1)) * log_softmax(1 - softmax(g))[c]
    ),
    "op-w": by_pair(_op_w),
    "nn": by_batch(lambda risks, n: np.maximum(risks, 0).sum()),
    "ga": by_batch(lambda r, n: r.sum() if (n * r >= 0).all() else -np.minimum(n * r, 0).sum()),
}
