"""The space of `--landmarks`: each row projected onto the span of a few others (Nyström)."""

import numpy as np
from numpy.typing import DTypeLike

from rankkern.matrices.landmarks import draw_landmarks, whitening
from rankkern.operators.gram import FeatureGram
from rankkern.operators.kernel import ScaledKernel
from rankkern.people.points import Points
from rankkern.support.arrays import Floats, Ints, chunks
from rankkern.support.checks import generator
from rankkern.support.resources import Resources

BLOCK_VALUES = 2**23


class LandmarkGram(FeatureGram):
    """Landmarks are drawn by `weights`, so a row of weight 0 has no say in the space."""

    def __init__(
        self,
        kernel: ScaledKernel,
        points: Points,
        weights: Floats,
        count: int,
        seed: int,
        resources: Resources,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.landmarks = draw_landmarks(weights, count, generator(seed))
        drawn = points.take(self.landmarks)
        gram = kernel.between(drawn, None, resources)
        self.projection = whitening(gram)  # from kernel values with the landmarks to features
        self.of_landmarks = gram @ self.projection
        # The features are divided by this, lest single precision overflow or underflow.
        self.unit = 1.0 if dtype == np.float64 else float(np.sqrt(gram.diagonal().max())) or 1.0
        features = np.empty((len(points), self.projection.shape[1]), dtype)
        for rows in chunks(slice(0, len(points)), max(1, BLOCK_VALUES // len(drawn))):
            values = kernel.between(points.take(np.r_[rows]), drawn, resources)
            features[rows] = values @ (self.projection / self.unit)
        super().__init__(features)

    def support(self, columns: Floats) -> tuple[Ints, Floats]:
        return self.landmarks, self.projection @ (self.features.T @ columns)

    def features_of(self, rows: Ints) -> Floats:
        return np.multiply(self.features[rows], self.unit, dtype=np.float64)

    def features_times(self, slopes: Floats) -> Floats:
        scaled = (slopes * self.unit).astype(self.features.dtype)
        return np.asarray(self.features @ scaled, np.float64)
