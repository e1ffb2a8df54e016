"""The kernel, the scale and the resources of one analysis."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankkern.kernels.base import Kernel, Progress, Resources
from rankkern.kernels.registry import make_kernel
from rankkern.matrices.blocks import Matrix
from rankkern.matrices.planning import check_scale, make_resources
from rankkern.matrices.prepare import prepare_gram
from rankkern.rankings.collection import Rankings

FLOAT = np.dtype(np.float64)


@dataclass(frozen=True)
class Setting:
    kernel: Kernel
    scale: str
    resources: Resources

    @classmethod
    def of(
        cls,
        kernel: str | Kernel,
        scale: str | None,
        n_jobs: int | None = None,
        max_memory: int | str = "2GB",
        cache: bool = True,
        cache_dir: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> "Setting":
        """The arguments are those of `gram`. No scale means `linear_scale`."""
        chosen = make_kernel(kernel, **options)
        scale = linear_scale(chosen) if scale is None else scale
        check_scale(chosen, scale)
        return cls(chosen, scale, make_resources(n_jobs, max_memory, cache, cache_dir, progress))

    def matrix(self, data: Rankings, against: Rankings | None = None) -> Matrix:
        return prepare_gram(data, against, self.kernel, self.scale, False, FLOAT, self.resources)

    def about(self, n: int, landmarks: int | None = None) -> dict[str, Any]:
        options = self.kernel.options(n) | ({"landmarks": landmarks} if landmarks else {})
        return {"name": self.kernel.name, "options": options, "scale": self.scale}


def linear_scale(kernel: Kernel) -> str:
    """A scale on which a ranking is the plain mean of its total orders."""
    return "relative" if "relative" in kernel.scales else "raw"
