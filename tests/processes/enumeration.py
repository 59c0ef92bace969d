"""Every process at k = 4, beside its table from the definition, by loops."""

import itertools
import math

import numpy as np

from pljax import processes

K = 4
SETS = np.array([bits[::-1] for bits in itertools.product([False, True], repeat=K)][1:-1])
_RANDOM = np.random.default_rng(0)


def normalised(table):
    return table / table.sum(1, keepdims=True)


def flipping(rates):
    rates = np.broadcast_to(rates, (K, K))

    def chance(y, members):
        others = (rates[y, i] if members[i] else 1 - rates[y, i] for i in range(K) if i != y)
        return members[y] * math.prod(others)

    return normalised(np.array([[chance(y, members) for members in SETS] for y in range(K)]))


def complemented(table, rates):
    rates, result = np.broadcast_to(rates, len(SETS)), np.zeros_like(table)
    for j, members in enumerate(SETS):
        result[:, j] += (1 - rates[j]) * table[:, j]
        result[:, SETS.tolist().index((~members).tolist())] += rates[j] * table[:, j]
    return result


def symmetric(rate):
    return np.where(np.eye(K), 1 - rate, rate / (K - 1))


_ETA = _RANDOM.uniform(0, 0.9, (K, K)) * (_RANDOM.random((K, K)) > 0.2)
_CLEAN = normalised(_RANDOM.random((K, len(SETS))) * SETS.T)
_ANY = normalised(_RANDOM.random((K, len(SETS))) ** 3)
_T, _PER_SET = normalised(_RANDOM.random((K, K)) + 3 * np.eye(K)), _RANDOM.random(len(SETS)) / 2

PROCESSES = {
    "uniform sampling": (processes.case(1, num_classes=K), normalised(SETS.T * 1.0)),
    "sampling table": (processes.sampling(_CLEAN), _CLEAN),
    "uniform flipping": (processes.case(2, num_classes=K), flipping(0.1)),
    "flipping near 1": (processes.flipping(0.999, num_classes=K), flipping(0.999)),
    "flipping matrix": (processes.flipping(_ETA), flipping(_ETA)),
    "uniform arbitrary": (
        processes.arbitrary_sampling(0.3, num_classes=K),
        0.7 * normalised(SETS.T * 1.0) + 0.3 * normalised(~SETS.T * 1.0),
    ),
    "arbitrary table": (processes.arbitrary_sampling(_ANY), _ANY),
    "uniform label noise": (processes.case(3, num_classes=K), symmetric(0.3) @ flipping(0.1)),
    "noise matrix": (processes.ambiguous_noise(processes.sampling(_CLEAN), _T), _T @ _CLEAN),
    "uniform complement": (processes.case(4, num_classes=K), complemented(flipping(0.1), 0.3)),
    "complement per set": (
        processes.noisy_ambiguity(processes.flipping(_ETA), _PER_SET),
        complemented(flipping(_ETA), _PER_SET),
    ),
}
