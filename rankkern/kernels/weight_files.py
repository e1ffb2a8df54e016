"""Moved to `kernels.weights`."""

from rankkern.kernels.weights import check_weights as check_weights
from rankkern.kernels.weights import fingerprint as fingerprint
from rankkern.kernels.weights import load_weights as load_weights
