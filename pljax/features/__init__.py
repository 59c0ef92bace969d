"""Columns, texts and pictures as matrices."""

from pljax.features._extractor import Extractor
from pljax.features._inputs import Inputs, dense, row_fingerprints
from pljax.features._one_hot import PLAIN_KINDS, encode, learn_encoding
from pljax.features._pictures import open_picture
from pljax.features._scaling import Scaler, relevance

__all__: list[str] = []
