import warnings

import pytest


@pytest.fixture
def any_contrast():
    """For tests that choose β to stress a route, not to suit the rankings."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*hardly tells")
        yield
