"""The kernels as objects. `rankkern.gram` takes one of these, or a name with its options."""

from rankkern.kernels.registry import KERNELS, make_kernel
from rankkern.support.lazy import lazy_names

_LAZY = {entry.class_name: entry.module for entry in KERNELS.values()} | {
    "FourierKernel": "spectral.custom",
    "FunctionKernel": "spectral.custom",
    "Kernel": "base",
    "LowOrder": "low_order.kernel",
}

__getattr__ = lazy_names(__name__, _LAZY)
__all__ = ["KERNELS", "make_kernel"]
__all__ += _LAZY
