"""The method of moments: the theta whose expected subgraph counts are closest to the observed ones."""

import math
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats
from kronfit.kernels.jit import kernel
from kronfit.models.kronecker.expected_counts import (
    CountFormulas,
    build_formulas,
    compute_expected_counts,
    compute_log_error,
    evaluate_counts,
    evaluate_formulas,
    get_cycle_name,
    get_patterns,
)
from kronfit.models.kronecker.initiator import COUPLING_DIRECTION, scale_to_edges
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.newton import apply_newton_step

MISFIT_TOLERANCE = 0.1  # The largest log ratio of counts that is tolerated, beyond Poisson noise.
MAX_ITERATIONS = 300
COUPLING_SHIFT = 0.03
COUNT_OVERDISPERSION = 15  # Over the edge count, the variance that random degrees add to a log count.
# The last two prototypes are asymmetric, and are used for directed graphs only.
PROTOTYPE_NAMES = ["core-periphery", "communities", "bipartite-like"]
PROTOTYPES = np.array(
    [
        [[0.9, 0.6], [0.6, 0.2]],
        [[0.95, 0.3], [0.3, 0.6]],
        [[0.6, 0.8], [0.8, 0.1]],
        [[0.9, 0.8], [0.25, 0.35]],
        [[0.9, 0.25], [0.8, 0.35]],
    ]
)


class MomentEstimate(NamedTuple):
    theta: Floats
    family_misfit: float  # The largest |log(expected / observed)| at the best match of all counts.
    matches_counts: bool  # Whether every count is within `MISFIT_TOLERANCE` and its sampling noise.
    converged: bool


def estimate_moments(
    observed: dict[str, float], layout: Layout, match_edges: bool, initial_thetas: Floats
) -> MomentEstimate:
    """Fit for `method="moments"`. An undirected graph uses Gleich and Owen's four counts and objective."""
    if layout.directed:
        return estimate_log_moments(observed, layout, match_edges, initial_thetas)
    weights = _select_counts(layout)
    return _match_counts(observed, weights, layout, match_edges, initial_thetas, log_scale=False)


def is_coupling_undetermined(theta: Floats, layout: Layout) -> bool:
    """Return whether a `COUPLING_SHIFT` in theta moves the matched counts by under two standard deviations.

    The shift keeps the row and column sums, so it is the direction that the counts determine least.
    """
    formulas, shift = build_formulas(layout), COUPLING_SHIFT * COUPLING_DIRECTION
    counts = evaluate_counts(formulas, theta) + 0.5
    precisions = _select_counts(layout) / (1 / (counts + 0.5) + COUNT_OVERDISPERSION / counts[0])
    return any(
        precisions @ np.log((evaluate_counts(formulas, shifted) + 0.5) / counts) ** 2 < 2**2
        for shifted in (theta + shift, theta - shift)
        if shifted.min() >= 0 and shifted.max() <= 1
    )


def _select_counts(layout: Layout) -> Floats:
    """Return 1 for each count that `estimate_moments` matches, and 0 for the others."""
    return np.array([layout.directed or name != "three_step_paths" for name in get_patterns(layout)], float)


def estimate_log_moments(
    observed: dict[str, float], layout: Layout, match_edges: bool, initial_thetas: Floats
) -> MomentEstimate:
    """Match the logarithms of the counts. Cycles are excluded unless all counts can be matched."""
    weights = 1 / np.sqrt(1 + 1000 / np.maximum(list(observed.values()), 1))  # Small counts are noisy.
    estimate = _match_counts(observed, weights, layout, match_edges, initial_thetas, log_scale=True)
    if estimate.matches_counts:
        return estimate
    weights[list(observed).index(get_cycle_name(layout))] = 0
    refined = _match_counts(observed, weights, layout, match_edges, initial_thetas, log_scale=True)
    return refined._replace(family_misfit=min(estimate.family_misfit, refined.family_misfit))


def create_prototypes(layout: Layout, edge_count: float) -> Floats:
    """Return the `PROTOTYPES`, interpolated to the initiator size and scaled to `edge_count`."""
    position = np.linspace(0, 1, layout.size)
    interpolation = np.stack([1 - position, position], axis=1)
    prototypes = PROTOTYPES if layout.directed else PROTOTYPES[: len(PROTOTYPE_NAMES)]
    prototypes = interpolation @ prototypes @ interpolation.T
    if layout.extra_levels:  # The extra levels may use either the densest or the sparsest digit.
        axis = 1 if layout.row_levels < layout.column_levels else 2
        prototypes = np.concatenate([prototypes, np.flip(prototypes, axis)])
    return np.array([scale_to_edges(theta, layout, edge_count) for theta in prototypes])


def _match_counts(
    observed: dict[str, float],
    weights: Floats,
    layout: Layout,
    match_edges: bool,
    initial_thetas: Floats,
    log_scale: bool,
) -> MomentEstimate:
    formulas, counts = build_formulas(layout), np.array(list(observed.values()), float)
    target_edges = observed["edges"] / layout.compute_observed_probability(2) if match_edges else 0.0
    thetas = initial_thetas.copy()
    costs, converged = zip(
        *(
            _minimize_cost(formulas, theta, layout, counts, weights, log_scale, target_edges)
            for theta in thetas
        ),
        strict=True,
    )
    best = int(np.argmin(np.round(costs, 10)))  # A tie goes to the first initial value.
    theta = scale_to_edges(thetas[best], layout, observed["edges"]) if match_edges else thetas[best]
    expected = compute_expected_counts(theta, layout)
    errors = np.array([compute_log_error(observed[name], expected[name]) for name in observed])
    matches_counts = bool((errors < MISFIT_TOLERANCE + 3 / np.sqrt(np.maximum(counts, 1))).all())
    return MomentEstimate(theta, float(errors.max()), matches_counts, converged[best])


@kernel
def _minimize_cost(
    formulas: CountFormulas,
    theta: Floats,
    layout: Layout,
    observed: Floats,
    weights: Floats,
    log_scale: bool,
    target_edges: float,
) -> tuple[float, bool]:
    """Update `theta` in place by Levenberg-Marquardt. Return the final cost, and whether it converged."""
    size, flat_theta = len(theta), theta.ravel()
    trial, gradient, curvature = theta.copy(), np.zeros(size * size), np.zeros((size * size, size * size))
    cost, damping = np.inf, 1e-2
    for _ in range(MAX_ITERATIONS):
        values, jacobian = np.zeros(len(observed)), np.zeros((len(observed), size * size))
        evaluate_formulas(formulas, trial.ravel(), values, jacobian)
        residuals, trial_cost = np.empty(len(observed)), 0.0
        for index in range(len(observed)):
            count, expected = observed[index], max(values[index], 0.0)
            scale = expected + 0.5 if log_scale else max(count, 1.0)
            residual = math.log((count + 0.5) / scale) if log_scale else (count - expected) / scale
            residuals[index] = weights[index] * residual
            trial_cost += residuals[index] ** 2
            for entry in range(size * size):
                jacobian[index, entry] *= weights[index] / scale
        if target_edges > 0:  # A merit function, which tolerates the second-order error of the constraint.
            trial_cost += 100 * math.log(values[0] / observed[0]) ** 2
        if trial_cost <= cost:
            if cost - trial_cost <= 1e-8 * trial_cost + 1e-16:
                return cost, True
            cost, damping = trial_cost, damping / 5
            for entry in range(size * size):
                flat_theta[entry] = trial[entry // size, entry % size]
            _fill_normal_equations(residuals, jacobian, layout, gradient, curvature)
        else:
            damping *= 8
            if damping > 1e8:
                return cost, True
        trial, damped = theta.copy(), curvature.copy()
        for entry in range(size * size):
            damped[entry, entry] += damping
        apply_newton_step(trial, gradient.copy(), damped, layout, target_edges)
    return cost, False


@kernel
def _fill_normal_equations(
    residuals: Floats, jacobian: Floats, layout: Layout, gradient: Floats, curvature: Floats
) -> None:
    size = layout.size
    if not layout.directed:
        for index in range(len(residuals)):
            for row in range(size):
                for column in range(row):
                    lower, upper = row * size + column, column * size + row
                    mean = (jacobian[index, lower] + jacobian[index, upper]) / 2
                    jacobian[index, lower] = jacobian[index, upper] = mean
    for entry in range(size * size):
        gradient[entry] = 0
        for index in range(len(residuals)):
            gradient[entry] += jacobian[index, entry] * residuals[index]
        for other in range(size * size):
            curvature[entry, other] = 0
            for index in range(len(residuals)):
                curvature[entry, other] += jacobian[index, entry] * jacobian[index, other]
