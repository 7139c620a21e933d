"""The posterior of the couplings: the part of theta that its row and column sums leave free."""

import math
from collections.abc import Callable

import numpy as np

from kronfit.execution.blas import limit_blas_threads
from kronfit.graph import Floats
from kronfit.models.kronecker.initiator import COUPLING_DIRECTION, MAX_ENTRY, MIN_ENTRY

# The prior of a larger initiator has a nearly free assortativity that all digits share. The deviations from
# it follow a multivariate t distribution, which shrinks only the couplings that the graph barely determines.
PRIOR_SCALE, PRIOR_DEGREES_OF_FREEDOM = 0.05, 2
WIDE_PRIOR_DEVIATION = (
    0.2  # The standard error uses this normal prior, so that the shrinkage does not hide it.
)
DIFFERENCE_STEP, MAX_ITERATIONS = 1e-4, 30

# Maps theta to the log-likelihood of each distinct observation, and to standard normal residuals.
type TermFunction = Callable[[Floats], tuple[Floats, Floats]]


def list_coupling_directions(size: int, directed: bool) -> Floats:
    """Return an orthonormal basis of the flattened changes of theta that preserve its row and column sums."""
    centering = np.eye(size) - 1 / size
    projection = np.kron(centering, centering)
    if not directed:
        projection = (projection + projection[np.arange(size**2).reshape(size, size).T.ravel()]) / 2
    values, vectors = np.linalg.eigh(projection)
    return np.ascontiguousarray(vectors.T[values > 0.5])


def _sum_terms(terms: tuple[Floats, Floats], counts: Floats) -> float:
    return float((counts * terms[0]).sum() - terms[1] @ terms[1] / 2)


def estimate_single_coupling(
    compute_terms: TermFunction, counts: Floats, rank_one: Floats
) -> tuple[Floats, float]:
    """Return the posterior mean of a 2x2 theta and its standard deviation, under a uniform prior.

    The mode of a nearly flat likelihood would be arbitrary.
    """
    diagonal, antidiagonal = np.diag(rank_one), np.diag(rank_one[::-1])
    lower, upper = MIN_ENTRY - diagonal.min(), antidiagonal.min() - MIN_ENTRY
    lower, upper = np.clip([antidiagonal.max() - MAX_ENTRY, MAX_ENTRY - diagonal.max()], lower, upper)
    lower = min(lower, upper)
    for _ in range(6):  # Refines the grid to the region of non-negligible likelihood.
        grid = np.linspace(lower, upper, 11)
        values = np.array(
            [_sum_terms(compute_terms(rank_one + x * COUPLING_DIRECTION), counts) for x in grid]
        )
        support = np.flatnonzero(values > values.max() - 8)
        if len(support) > 3:
            break
        lower, upper = grid[max(support[0] - 1, 0)], grid[min(support[-1] + 1, len(grid) - 1)]
    weights = np.exp(values - values.max())
    weights[[0, -1]] /= 2
    mean = np.average(grid, weights=weights)
    return rank_one + mean * COUPLING_DIRECTION, math.sqrt(np.average((grid - mean) ** 2, weights=weights))


@limit_blas_threads()
def estimate_couplings(
    compute_terms: TermFunction, counts: Floats, rank_one: Floats, directed: bool
) -> tuple[Floats, float]:
    """Return the posterior mode of a larger theta, and the largest standard deviation of an entry.

    Each step is Fisher scoring, with the outer product of the scores as the information.
    """
    size = len(rank_one)
    directions = list_coupling_directions(size, directed)
    assortativity = directions @ np.eye(size).ravel() / math.sqrt(size - 1)
    metric = np.eye(len(directions)) - 0.999 * np.outer(assortativity, assortativity)
    prior_weight = PRIOR_DEGREES_OF_FREEDOM + len(directions) - 1

    def compute_spread(couplings: Floats) -> float:
        return PRIOR_DEGREES_OF_FREEDOM * PRIOR_SCALE**2 + float(couplings @ metric @ couplings)

    def get_theta(couplings: Floats) -> Floats:
        return np.maximum(rank_one + (couplings @ directions).reshape(size, size), MIN_ENTRY)

    def evaluate(couplings: Floats) -> tuple[tuple[Floats, Floats], float]:
        terms = compute_terms(get_theta(couplings))
        return terms, _sum_terms(terms, counts) - prior_weight / 2 * math.log(compute_spread(couplings))

    couplings = np.zeros(len(directions))
    terms, value = evaluate(couplings)
    for _ in range(MAX_ITERATIONS):
        shifted = [evaluate(couplings + step)[0] for step in DIFFERENCE_STEP * np.eye(len(couplings))]
        scores, jacobian = (
            (np.array([s[part] for s in shifted]) - terms[part]) / DIFFERENCE_STEP for part in (0, 1)
        )
        information = (scores * counts) @ scores.T + jacobian @ jacobian.T
        precision = prior_weight / compute_spread(couplings) * metric
        gradient = scores @ counts - jacobian @ terms[1] - precision @ couplings
        step = np.linalg.solve(information + precision, gradient)
        for step_length in (1, 0.3, 0.1, 0.03):
            trial_terms, trial_value = evaluate(couplings + step_length * step)
            if (improvement := trial_value - value) > 0:
                couplings, terms, value = couplings + step_length * step, trial_terms, trial_value
                break
        if improvement < 0.05:
            break
    covariance = np.linalg.inv(information + np.eye(len(directions)) / WIDE_PRIOR_DEVIATION**2)
    return get_theta(couplings), math.sqrt(np.diag(directions.T @ covariance @ directions).max())
