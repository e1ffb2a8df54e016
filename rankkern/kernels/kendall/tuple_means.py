"""Features that are the mean of a tensor of position weights."""

from functools import partial

from rankkern.kernels.kendall.embeddings import TupleFeatures
from rankkern.positions.means import TensorMeans, item_means, item_price
from rankkern.positions.pair_weights import PairMatrix
from rankkern.support.arrays import Floats

__all__ = ["item_means", "tuple_features"]


def tuple_features(weights: Floats, template: str) -> TupleFeatures:
    """Features for a tensor of any order, of which only the entries at distinct places count."""
    if weights.ndim == 1:
        price = partial(item_price, len(weights))
        return TupleFeatures(1, partial(item_means, weights), price, template)
    if weights.ndim == 2:
        matrix = PairMatrix(weights)
        return TupleFeatures(2, lambda s: matrix.law(s).dense(), matrix.dense_price, template)
    means = TensorMeans(weights)
    return TupleFeatures(weights.ndim, means.table, means.price, template)
