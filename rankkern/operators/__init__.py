"""A kernel bound to rows: the one way in which the analyses reach it.

An analysis names a `ScaledKernel`, or lets `KernelChoice` pick one. `plan_operator` prices the ways
to meet its `Requirements`, and the plan builds a `GramOperator`.
"""

from rankkern.matrices.planning import check_scale
from rankkern.operators.base import Workload
from rankkern.operators.choice import THIN_WIDTH, OperatorPlan, Requirements, plan_operator
from rankkern.operators.defaults import (
    DEFAULT_KERNELS,
    STATED_PAIRS,
    KernelChoice,
    default_kernel,
    implied_kernel,
    kernel_note,
)
from rankkern.operators.gram import ROUNDING, DenseGram, FeatureGram, GramOperator
from rankkern.operators.kernel import Expansion, ScaledKernel, linear_scale
from rankkern.operators.landmarks import LandmarkGram
from rankkern.operators.stored import check_gram

__all__ = [
    "DEFAULT_KERNELS",
    "ROUNDING",
    "STATED_PAIRS",
    "THIN_WIDTH",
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
    "implied_kernel",
    "kernel_note",
    "linear_scale",
    "plan_operator",
]
