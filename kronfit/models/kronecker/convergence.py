"""The estimate of theta from the traces of the chains, and its error.

On a graph that is not Kronecker-like, the permutation keeps improving, and theta drifts as a small negative
power of the sweep count. The estimate is then the regression line of theta on that power, evaluated at
`HORIZON_SWEEPS`. Without a significant drift it is the mean.
"""

import numpy as np
from pydantic import BaseModel, Field

from kronfit.graph import Floats

TOLERANCE = 0.01  # In any entry of theta.
HORIZON_SWEEPS = 2000
DISCARDED_FRACTION = 0.25  # Of the sweeps after burn-in.
MIN_SAMPLE_COUNT = 8
# The drift decays as sweeps**-exponent. It ends sooner while the log-likelihood falls, which it does after a
# start that is more ordered than the posterior.
RISING_EXPONENT, FALLING_EXPONENT = 0.4, 1.5
EXTRAPOLATION_ERROR_RATIO = 1 / 3  # The systematic error of the extrapolation, relative to the drift.


class Convergence(BaseModel):
    """The statistics of the stopping rule. Each is that of the worst entry of theta."""

    error_bound: float = Field(
        description="The estimated distance of theta from the result of a much longer run: two Monte Carlo "
        "errors, plus a third of the remaining drift. A fit has converged if it is at most 0.01."
    )
    monte_carlo_error: float = Field(description="The standard error of theta that is due to the sampler.")
    extrapolation: float = Field(description="The drift that was added to the end of the trace.")
    r_hat: float = Field(description="Split R-hat of the traces, after the drift is subtracted.")
    effective_sample_size: float = Field(description="Of all chains, after the drift is subtracted.")


def estimate_limit(
    traces: Floats, log_likelihoods: Floats, initial_sweeps: int, can_drift: bool
) -> tuple[Floats, Convergence]:
    """Return theta and its convergence statistics.

    `traces` is indexed by chain, sweep, row and column, and `log_likelihoods` by sweep. The chains had run
    `initial_sweeps` before both start.
    """
    start = int(DISCARDED_FRACTION * traces.shape[1])
    samples = traces[:, start:].reshape(len(traces), traces.shape[1] - start, -1)
    sweeps = initial_sweeps + np.arange(start, traces.shape[1]) + 1.0
    is_falling = (sweeps - sweeps.mean()) @ log_likelihoods[start:] < 0
    exponent = FALLING_EXPONENT if is_falling else RISING_EXPONENT
    times = -((sweeps / sweeps[-1]) ** -exponent)
    distance, rising_distance = 1 - min(sweeps[-1] / HORIZON_SWEEPS, 1) ** np.array(
        [exponent, RISING_EXPONENT]
    )
    times -= times.mean()
    horizon = times[-1] + distance
    mean, time_variance = samples.mean(axis=(0, 1)), float(np.mean(times**2))
    slopes = times @ samples.mean(axis=0) / (len(times) * time_variance)
    variances, sample_sizes, r_hats = compute_mixing_statistics(samples - np.outer(times, slopes))
    slope_variances = variances / sample_sizes / time_variance
    # One shrinkage factor for all entries preserves the linear constraints on theta.
    noise_ratio = float(slope_variances.sum() / (slopes @ slopes + 1e-30))
    shrinkage = max(0.0, 1 - (1 if can_drift else 4) * noise_ratio)
    weight = shrinkage * can_drift
    # The error of the slope counts in full: a slope that is shrunk to 0 is uncertain, and not known to be 0.
    errors = np.sqrt(variances / sample_sizes + can_drift * horizon**2 * slope_variances)
    # The drift that remains if the final rate decays slowly, whatever the log-likelihood does.
    remaining_drifts = np.abs(weight * slopes) * exponent / RISING_EXPONENT * rising_distance
    ignored_drifts = np.abs((shrinkage - weight) * slopes) * times[-1]
    convergence = Convergence(
        error_bound=(2 * errors + EXTRAPOLATION_ERROR_RATIO * remaining_drifts + ignored_drifts).max(),
        monte_carlo_error=errors.max(),
        extrapolation=np.abs(weight * slopes).max() * distance,
        r_hat=r_hats.max(),
        effective_sample_size=sample_sizes.min(),
    )
    return (mean + weight * slopes * horizon).reshape(traces.shape[2:]), convergence


def compute_mixing_statistics(samples: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the variance, the effective sample size and split R-hat of each parameter.

    `samples` is indexed by chain, sweep and parameter. The definitions are the basic ones of Gelman et al.
    (2013), without rank normalization.
    """
    length = samples.shape[1] // 2
    halves = np.concatenate([samples[:, :length], samples[:, -length:]])
    means = halves.mean(axis=1)
    spectra = np.abs(np.fft.rfft(halves - means[:, None], 2 * length, axis=1)) ** 2
    autocovariances = np.fft.irfft(spectra.mean(axis=0), axis=0)[:length] / (length - 1)
    within = autocovariances[0] + 1e-12  # An entry at its bound is constant.
    variances = within * (length - 1) / length + means.var(axis=0, ddof=1)
    correlations = 1 - (autocovariances[0] - autocovariances + 1e-12) / variances
    # Geyer's initial positive sequence: the sum stops at the first negative pair of lags.
    pair_sums = correlations[: length // 2 * 2].reshape(length // 2, 2, -1).sum(axis=1)
    times = 2 * (pair_sums * np.cumprod(pair_sums > 0, axis=0)).sum(axis=0) - 1
    return variances, len(halves) * length / np.maximum(times, 1), np.sqrt(variances / within)
