import numpy as np
import pytest

from emag_ros.core.arrays import median


@pytest.mark.parametrize("count", range(1, 7))
def test_the_median_is_numpys(count):
    values = np.random.default_rng(count).normal(size=(count, 3))
    assert median(values) == pytest.approx(np.median(values, axis=0))
