"""Word and character TF-IDF. Characters serve languages without spaces, and misspellings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

_ANALYSERS: dict[str, dict[str, Any]] = {
    "words": {"ngram_range": (1, 2), "token_pattern": r"\w+|[?!$%]"},
    "characters": {"analyzer": "char_wb", "ngram_range": (2, 5)},
}
_TEXTS_FOR_VOCABULARY, _MOST_TERMS = 10_000, 50_000
_LONGEST, _BLOCK = 5_000, 5_000  # characters of a text; texts at a time

Vocabulary = dict[str, dict[str, float]]  # by analyser: each term's inverse document frequency


def _vectoriser(analyser: str, **options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **_ANALYSERS[analyser], **options)


def learn_vocabulary(texts: Sequence[str]) -> Vocabulary:
    sample = [text[:_LONGEST] for text in texts[:: len(texts) // _TEXTS_FOR_VOCABULARY + 1]]
    sample += ["a a"] * 2  # so that some term always recurs
    fitted = {a: _vectoriser(a, min_df=2, max_features=_MOST_TERMS).fit(sample) for a in _ANALYSERS}
    return {
        analyser: dict(
            zip(each.get_feature_names_out(), each.idf_.astype(float).round(4), strict=True)
        )
        for analyser, each in fitted.items()
    }


def tf_idf(texts: Sequence[str], vocabulary: Vocabulary) -> Any:
    vectorisers = [_vectoriser(name, vocabulary=list(terms)) for name, terms in vocabulary.items()]
    for vectoriser, terms in zip(vectorisers, vocabulary.values(), strict=True):
        vectoriser.idf_ = np.array(list(terms.values()), np.float32)
    blocks = (
        [text[:_LONGEST] for text in texts[i : i + _BLOCK]] for i in range(0, len(texts), _BLOCK)
    )
    parts = [
        scipy.sparse.hstack([each.transform(block) for each in vectorisers]) for block in blocks
    ]
    matrix = scipy.sparse.csr_array(scipy.sparse.vstack(parts, "csr"))
    matrix.data /= len(vectorisers) ** 0.5
    return matrix
