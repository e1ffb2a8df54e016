"""The kernels as objects. `rankkern.gram` takes one of these, or a name with its options."""

from typing import TYPE_CHECKING

from rankkern.kernels.registry import KERNELS, KernelOptions, make_kernel
from rankkern.support.lazy import lazy_names

_LAZY = {entry.class_name: entry.module for entry in KERNELS.values()} | {
    "FourierKernel": "spectral.custom",
    "FunctionKernel": "spectral.custom",
    "Kernel": "base",
    "LowOrder": "low_order.kernel",
    "Outer": "outer",
}

if TYPE_CHECKING:
    from rankkern.kernels.base import Kernel as Kernel
    from rankkern.kernels.independent.kernel import AdjacentIndependent as AdjacentIndependent
    from rankkern.kernels.kendall.high_order import HighOrder as HighOrder
    from rankkern.kernels.kendall.high_order import Spearman as Spearman
    from rankkern.kernels.kendall.pairwise import Kendall as Kendall
    from rankkern.kernels.kendall.pairwise import WeightedKendall as WeightedKendall
    from rankkern.kernels.limit.kernel import AdjacentLimit as AdjacentLimit
    from rankkern.kernels.low_order.kernel import LowOrder as LowOrder
    from rankkern.kernels.mallows import Mallows as Mallows
    from rankkern.kernels.outer import Outer as Outer
    from rankkern.kernels.spectral.custom import FourierKernel as FourierKernel
    from rankkern.kernels.spectral.custom import FunctionKernel as FunctionKernel
    from rankkern.kernels.spectral.diffusion import Adjacent as Adjacent
    from rankkern.kernels.spectral.diffusion import Diffusion as Diffusion
    from rankkern.kernels.spectral.diffusion import Transposition as Transposition
else:
    __getattr__ = lazy_names(__name__, _LAZY)

__all__ = ["KERNELS", "KernelOptions", "make_kernel"]
__all__ += _LAZY
