"""The units in which routes are priced, in seconds on one core."""

VECTOR = 1e-10  # one number in a vector loop or a matrix product
STEP = 1e-9  # one number in a plain compiled loop, or in one pass of NumPy
FETCH = 1e-8  # one number from a scattered place, or through several temporaries
CALL = 1e-5  # a few calls from Python
