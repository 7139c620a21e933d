import numpy as np
import pytest
from scipy.signal import lfilter
from support import ROOT, get_shared_path

import kronfit
from kronfit.models.kronecker.convergence import (
    FALLING_EXPONENT,
    HORIZON_SWEEPS,
    RISING_EXPONENT,
    TOLERANCE,
    compute_mixing_statistics,
    estimate_limit,
)


def sample_autoregression(correlation, shape, seed=0):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=shape), axis=1)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_effective_sample_size_matches_autoregression(correlation):
    _, sample_sizes, r_hats = compute_mixing_statistics(sample_autoregression(correlation, (2, 20_000, 3)))
    assert sample_sizes == pytest.approx(40_000 * (1 - correlation) / (1 + correlation), rel=0.2)
    assert r_hats.max() < 1.01


def test_r_hat_detects_chains_that_disagree():
    samples = sample_autoregression(0, (2, 500, 1)) + np.array([0, 3])[:, None, None]
    assert compute_mixing_statistics(samples)[2] > 1.5


def test_monte_carlo_error_matches_variation_over_seeds():
    estimates = [
        estimate_limit(sample_autoregression(0.7, (2, 400, 1, 1), seed), np.zeros(400), 0, False)
        for seed in range(200)
    ]
    reported = np.mean([convergence.monte_carlo_error for _, convergence in estimates])
    assert reported == pytest.approx(np.std([theta for theta, _ in estimates]), rel=0.2)


@pytest.mark.parametrize(("exponent", "trend"), [(RISING_EXPONENT, 1), (FALLING_EXPONENT, -1)])
def test_drift_is_extrapolated_according_to_log_likelihood_trend(exponent, trend):
    sweeps = np.append(np.arange(17, 81), HORIZON_SWEEPS)
    *curve, expected = 0.5 - 0.02 * (sweeps / 50) ** -exponent
    traces = np.array(curve)[:, None, None] + 0.0002 * sample_autoregression(0.5, (2, 64, 1, 1))
    log_likelihoods = trend * np.arange(64.0)
    theta, convergence = estimate_limit(traces, log_likelihoods, 16, True)
    assert abs(theta.item() - expected) < 0.002 < convergence.error_bound
    assert abs(estimate_limit(traces, -log_likelihoods, 16, True)[0].item() - expected) > 0.005
    assert abs(estimate_limit(traces, log_likelihoods, 16, False)[0].item() - expected) > TOLERANCE


def test_converged_fit_is_close_to_a_longer_run():
    graph = kronfit.read_graph(ROOT / "datasets" / "karate.txt")
    reference = kronfit.fit(graph, seed=0, effort=20)
    for seed in range(1, 6):
        result = kronfit.fit(graph, seed=seed)
        assert result.converged
        assert result.convergence.error_bound <= TOLERANCE
        assert 5 * result.sweeps < reference.sweeps
        assert np.abs(result.theta - reference.theta).max() < TOLERANCE


def test_overly_ordered_start_is_not_extrapolated_past_the_limit():
    graph = kronfit.read_graph(get_shared_path("graphs/p2p-Gnutella25.txt.gz"))
    result, reference = (kronfit.fit(graph, seed=1, effort=effort) for effort in (1, 3.9))
    assert result.converged
    assert np.abs(result.theta - reference.theta).max() < TOLERANCE


def test_graph_with_communities_converges():
    result = kronfit.fit(get_shared_path("graphs/ca-GrQc.txt.gz"), seed=1)
    assert result.converged
    assert result.convergence.extrapolation > 0


def test_large_drift_is_not_convergence():
    result = kronfit.fit(get_shared_path("graphs/out.opsahl-powergrid"), seed=1)
    assert not result.converged
    assert result.convergence.error_bound > TOLERANCE
    assert "not_converged" in {diagnostic.code for diagnostic in result.diagnostics}


def test_entry_at_bound_has_diagnostic_and_one_sided_interval():
    result = kronfit.fit(ROOT / "datasets" / "les-miserables.txt", method="moments", seed=1, bootstrap=10)
    assert "entry_at_bound" in {diagnostic.code for diagnostic in result.diagnostics}
    assert result.intervals[0, 0, 0] < result.theta[0, 0] < result.intervals[1, 0, 0] == 1
    first_row = result.describe_parameters()[0].rows[0]
    assert ["+-" in cell for cell in first_row] == [False, True]
