"""The kernels for scikit-learn's estimators."""

from rankkern.sklearn.gaussian_process import GaussianProcessKernel
from rankkern.sklearn.transformer import RankingKernel

__all__ = ["GaussianProcessKernel", "RankingKernel"]
