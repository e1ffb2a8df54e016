"""A kernel bound to rows: the one way in which the analyses reach it.

An analysis names a `ScaledKernel`, or lets `KernelChoice` pick one. `plan_operator` prices the ways
to meet its `Requirements`, and the plan builds a `GramOperator`.
"""

from rankkern.matrices.api import ComputeOptions
from rankkern.matrices.defaults import DEFAULT_KERNELS, kernel_note
from rankkern.matrices.planning import check_scale
from rankkern.operators.base import OperatorPlan, Requirements, Workload
from rankkern.operators.choice import (
    STATED_PAIRS,
    THIN_WIDTH,
    KernelChoice,
    default_kernel,
    plan_operator,
)
from rankkern.operators.gram import (
    ROUNDING,
    DenseGram,
    FeatureGram,
    GramOperator,
    LandmarkGram,
    check_gram,
)
from rankkern.operators.kernel import Expansion, ScaledKernel, linear_scale

__all__ = [
    "DEFAULT_KERNELS",
    "ROUNDING",
    "STATED_PAIRS",
    "THIN_WIDTH",
    "ComputeOptions",
    "DenseGram",
    "Expansion",
    "FeatureGram",
    "GramOperator",
    "KernelChoice",
    "LandmarkGram",
    "OperatorPlan",
    "Requirements",
    "ScaledKernel",
    "Workload",
    "check_gram",
    "check_scale",
    "default_kernel",
    "kernel_note",
    "linear_scale",
    "plan_operator",
]
