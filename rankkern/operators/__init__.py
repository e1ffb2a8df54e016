"""A kernel bound to rows: the one way in which the analyses reach it.

An analysis names a `ScaledKernel`, or lets `KernelChoice` pick one. `plan_operator` prices the ways
to meet its `Requirements`, and the plan builds a `GramOperator`.
"""

from rankkern.matrices.api import ComputeOptions as ComputeOptions
from rankkern.matrices.defaults import DEFAULT_KERNELS as DEFAULT_KERNELS
from rankkern.matrices.defaults import kernel_note as kernel_note
from rankkern.matrices.planning import check_scale as check_scale
from rankkern.operators.base import OperatorPlan as OperatorPlan
from rankkern.operators.base import Requirements as Requirements
from rankkern.operators.base import Workload as Workload
from rankkern.operators.choice import STATED_PAIRS as STATED_PAIRS
from rankkern.operators.choice import THIN_WIDTH as THIN_WIDTH
from rankkern.operators.choice import KernelChoice as KernelChoice
from rankkern.operators.choice import default_kernel as default_kernel
from rankkern.operators.choice import plan_operator as plan_operator
from rankkern.operators.gram import ROUNDING as ROUNDING
from rankkern.operators.gram import DenseGram as DenseGram
from rankkern.operators.gram import FeatureGram as FeatureGram
from rankkern.operators.gram import GramOperator as GramOperator
from rankkern.operators.gram import LandmarkGram as LandmarkGram
from rankkern.operators.gram import check_gram as check_gram
from rankkern.operators.kernel import Expansion as Expansion
from rankkern.operators.kernel import ScaledKernel as ScaledKernel
from rankkern.operators.kernel import linear_scale as linear_scale
