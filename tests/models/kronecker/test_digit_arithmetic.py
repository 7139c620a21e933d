import numpy as np
import pytest

from kronfit.models.kronecker.likelihood import split_last_digit
from kronfit.models.kronecker.mcmc.digit_moves import LANES, _compute_log_ratio


@pytest.mark.parametrize("size", [3, 4, 5, 6])
def test_vector_log_ratio_matches_dot_product(size):
    rng, width = np.random.default_rng(size), 2 * size
    sums, log_ratios = rng.integers(50, size=4 * width + LANES, dtype=np.int32), np.zeros(width + LANES, "f")
    log_ratios[:width], log_ratios[-1] = rng.standard_normal(width), 1000  # The last is that of a self-loop.
    rows = sums[: 4 * width].reshape(4, width)
    actual = _compute_log_ratio(sums, log_ratios, np.uint32(3), np.uint32(1), np.uint64(width))
    assert actual == pytest.approx((rows[3] - rows[1]) @ log_ratios[:width], abs=1e-3)


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6])
def test_split_last_digit_matches_divmod(size):
    for index in [*range(40), *range(2**31 - 40, 2**31)]:
        assert split_last_digit(np.uint64(index), np.uint64(size)) == divmod(index, size)
