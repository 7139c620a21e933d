"""The row and column sums of an initiator, estimated from the degrees alone.

The expected degrees of a Kronecker index depend only on how often each digit occurs in it, so the degrees are
a Poisson mixture with one component per multiset of digits. Its likelihood needs no permutation.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import kernel
from kronfit.models.kronecker.layout import Layout

DIFFERENCE_STEP, MAX_NEWTON_STEP = 2e-4, 0.05
MAX_EM_ITERATIONS, MAX_NEWTON_ITERATIONS = 100, 30
MAX_DEFICIT_PER_BIN, MAX_DEFICIT_PER_INDEX = 1.6, 0.005  # Sampling noise gives about 1 per bin.


class DegreeHistogram(NamedTuple):
    """One bin per distinct (out-degree, in-degree), or per distinct degree of an undirected graph."""

    node_bins: Integers  # The bin of each non-isolated node.
    degrees: Floats  # By bin and direction.
    counts: Floats  # The number of Kronecker indices in each bin, including unassigned ones.
    degree_sum: float  # The sum over all Kronecker indices of the expected number of observed out-neighbors.


class DegreeMixture(NamedTuple):
    marginals: Floats  # The normalized row sums of theta and, if it is directed, the normalized column sums.
    posterior: Floats  # By bin and component. For a 2x2 initiator, a component is a number of set bits.


def build_degree_histogram(out_degrees: Integers, in_degrees: Integers, layout: Layout) -> DegreeHistogram:
    """Bin the degrees of the non-isolated nodes of a layout that is not bipartite."""
    keys = out_degrees << 32 | in_degrees if layout.directed else (out_degrees + in_degrees) << 32
    keys, node_bins, counts = np.unique(np.append(keys, 0), return_inverse=True, return_counts=True)
    counts[0] += layout.index_count - layout.unobserved_count - len(node_bins)
    degrees = np.stack(np.divmod(keys, 2**32), axis=1)[:, : 1 + layout.directed].astype(float)
    degree_sum = float(counts @ degrees[:, 0]) / layout.compute_observed_probability(1)
    return DegreeHistogram(node_bins[:-1], degrees, counts.astype(float), degree_sum)


def list_components(size: int, levels: int) -> Floats:
    """Return the count of each digit in each component. The first component has only the digit 0."""
    multisets = itertools.combinations_with_replacement(range(size), levels)
    return np.array([[multiset.count(digit) for digit in range(size)] for multiset in multisets], float)


@functools.cache
def list_predecessors(size: int, levels: int) -> Integers:
    """Return, by digit and component, the component in which one such digit is 0 instead, or -1."""
    components, unit = list_components(size, levels), np.eye(size)
    numbers = {tuple(counts): number for number, counts in enumerate(components)}
    return np.array([[numbers.get(tuple(c - change), -1) for c in components] for change in unit - unit[0]])


def fit_degree_mixture(
    histogram: DegreeHistogram, layout: Layout, initial_thetas: list[Floats]
) -> DegreeMixture:
    """Maximize the likelihood from the marginals of each of `initial_thetas`, and return the best fit."""
    direction_count, digit_counts = histogram.degrees.shape[1], list_components(layout.size, layout.levels)

    def maximize_from(theta: Floats) -> tuple[Floats, float]:
        marginals = np.array([theta.sum(1), theta.sum(0)])[:direction_count] / theta.sum()
        if layout.size > 2:
            return _maximize_by_em(histogram, digit_counts, marginals)
        fractions, log_likelihood = _maximize_by_newton(
            lambda x: compute_posterior(histogram, digit_counts, _add_complement(x))[1], marginals[:, 1]
        )
        return _add_complement(fractions), log_likelihood

    marginals, _ = max(map(maximize_from, initial_thetas), key=lambda maximum: round(maximum[1]))
    return DegreeMixture(marginals, compute_posterior(histogram, digit_counts, marginals)[0])


def matches_degrees(histogram: DegreeHistogram, layout: Layout, marginals: Floats) -> bool:
    """Return whether the mixture's log-likelihood is within sampling noise of the highest possible."""
    counts, index_count = histogram.counts[histogram.counts > 0], float(histogram.counts.sum())
    log_likelihood = compute_posterior(histogram, list_components(layout.size, layout.levels), marginals)[1]
    log_likelihood += index_count * (math.lgamma(layout.levels + 1) - layout.levels * math.log(layout.size))
    log_likelihood -= histogram.counts @ np.vectorize(math.lgamma)(histogram.degrees + 1).sum(axis=1)
    deficit = counts @ np.log(counts / index_count) - log_likelihood
    return bool(deficit < MAX_DEFICIT_PER_BIN * len(counts) + MAX_DEFICIT_PER_INDEX * index_count)


def _add_complement(fractions: Floats) -> Floats:
    return np.column_stack([1 - fractions, fractions])


def _maximize_by_em(
    histogram: DegreeHistogram, digit_counts: Floats, marginals: Floats
) -> tuple[Floats, float]:
    """Return the marginals and their log-likelihood. With many parameters, EM is faster than Newton."""
    previous = -math.inf
    for _ in range(MAX_EM_ITERATIONS):
        posterior, log_likelihood = compute_posterior(histogram, digit_counts, marginals)
        if log_likelihood < previous + 0.01:
            break
        bin_arcs = histogram.degrees * histogram.counts[:, None]
        digit_arcs = np.einsum("bd,bc->dc", bin_arcs, posterior) @ digit_counts + 1
        marginals, previous = digit_arcs / digit_arcs.sum(axis=1, keepdims=True), log_likelihood
    return marginals, log_likelihood


def _maximize_by_newton(objective: Callable[[Floats], float], x: Floats) -> tuple[Floats, float]:
    """Maximize a log-likelihood in one or two fractions, with finite differences and backtracking."""
    value, offsets = objective(x), DIFFERENCE_STEP * np.eye(len(x))
    for _ in range(MAX_NEWTON_ITERATIONS):
        forward, backward = np.array([(objective(x + h), objective(x - h)) for h in offsets]).T - value
        hessian = np.diag(forward + backward)
        for row, column in itertools.combinations(range(len(x)), 2):
            corner = objective(x + offsets[row] + offsets[column])
            hessian[column, row] = corner - value - forward[row] - forward[column]
        values, vectors = np.linalg.eigh(hessian / DIFFERENCE_STEP**2)
        step = (vectors / (np.abs(values) + 1)) @ vectors.T @ (forward - backward) / (2 * DIFFERENCE_STEP)
        step *= MAX_NEWTON_STEP / max(np.abs(step).max(), MAX_NEWTON_STEP)
        for step_length in (1, 0.3, 0.1, 0.03):
            trial = np.clip(x + step_length * step, 0.01, 0.99)
            if (improvement := objective(trial) - value) > 0:
                x, value = trial, value + improvement
                break
        if improvement < 0.1:
            break
    return x, value


@kernel
def compute_posterior(
    histogram: DegreeHistogram, digit_counts: Floats, marginals: Floats
) -> tuple[Floats, float]:
    """Return each bin's posterior over the components, and the log-likelihood up to a constant."""
    (bin_count, direction_count), component_count = histogram.degrees.shape, len(digit_counts)
    constants = np.zeros(component_count)
    log_rates = np.full((direction_count, component_count), math.log(histogram.degree_sum))
    for component in range(component_count):
        for digit in range(digit_counts.shape[1]):
            count = digit_counts[component, digit]
            constants[component] -= math.lgamma(count + 1)
            for direction in range(direction_count):
                log_rates[direction, component] += count * math.log(marginals[direction, digit])
        for direction in range(direction_count):
            constants[component] -= math.exp(log_rates[direction, component])
    posterior, log_likelihood = np.empty((bin_count, component_count)), 0.0
    for index in range(bin_count):
        row, maximum, total = posterior[index], -np.inf, 0.0
        for component in range(component_count):
            row[component] = constants[component]
            for direction in range(direction_count):
                row[component] += histogram.degrees[index, direction] * log_rates[direction, component]
            maximum = max(maximum, row[component])
        for component in range(component_count):
            row[component] = math.exp(row[component] - maximum) if row[component] > maximum - 30 else 0.0
            total += row[component]
        for component in range(component_count):
            row[component] /= total
        log_likelihood += histogram.counts[index] * (maximum + math.log(total))
    return posterior, log_likelihood
