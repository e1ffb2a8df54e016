"""Matrices that an independent program computed."""

import json

import numpy as np
from numpy.testing import assert_allclose

import rankkern


def test_reference_matrices(shared):
    cases = json.loads((shared / "reference" / "kernels.json").read_text())
    assert len(cases) >= 22
    for case in cases:
        data = rankkern.Rankings.parse(case["rankings"], n_items=case["n_items"])
        found = rankkern.gram(data, kernel=case["kernel"], scale=case["scale"], **case["options"])
        expected, tolerance = np.array(case["gram"]), case["tolerance"]
        label = f"{case['kernel']} at n = {case['n_items']}"
        assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=label)
