"""Belief propagation over the digits of the Kronecker indices, for initiators larger than 2x2.

As in `belief_propagation`, messages are stored per node with the Onsager correction, and the levels are
whitened. A degree does not determine how often each digit occurs, so the marginals of a node are summed over
all components of the degree mixture.
"""

import math

import numpy as np
lazy from scipy.sparse import csr_array

from kronfit.execution.blas import limit_blas_threads
from kronfit.graph import Floats, Integers
from kronfit.kernels.fastmath import f32
from kronfit.kernels.jit import vector_kernel
from kronfit.models.kronecker.initialization.belief_propagation import DAMPING, MAX_FIELD_RMS
from kronfit.models.kronecker.initialization.degree_mixture import (
    build_degree_histogram,
    compute_posterior,
    list_components,
    list_predecessors,
)
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import Adjacency

MAX_ITERATIONS = 90
MIN_FIELD_RMS, DETECTION_FIELD_RMS = 0.2, 2.5
# A larger Onsager term suppresses mixtures of levels, but also weak partitions, so it ends at its true size.
INITIAL_ONSAGER_SCALE, SCALED_FRACTION = 1.4, 2 / 3
MAX_MEAN_RATIO = 2  # The largest mean field over the levels, relative to that of independent levels.
MIN_LOG_WEIGHT = -7  # Of a digit, relative to the most probable one. The bound prevents underflow.
BLOCK_SIZE = 64  # In nodes.


class DigitBeliefPropagation:
    """One run of belief propagation. Fields and marginals are indexed by level, digit and node."""

    def __init__(
        self,
        adjacency: Adjacency,
        layout: Layout,
        theta: Floats,
        rng: np.random.Generator,
        max_iterations: int,
    ) -> None:
        self.max_iterations = min(max_iterations, MAX_ITERATIONS)
        self.iteration_count, self.is_finished, self.has_detected_partitions = 0, False, False
        node_count, edges = len(adjacency.nodes), adjacency.edges[np.not_equal(*adjacency.edges.T)]
        matrix = csr_array((np.ones(len(edges), f32), tuple(edges.T)), (node_count, node_count))
        self._matrices = [matrix, matrix.T.tocsr()] if layout.directed else [matrix + matrix.T]
        self._degrees = np.array([matrix.sum(axis=1) for matrix in self._matrices])

        marginals = np.array([theta.sum(axis=1), theta.sum(axis=0)]) / theta.sum()
        self._affinities = (theta / theta.sum() / np.outer(*marginals)).astype(f32)
        histogram = build_degree_histogram(*adjacency.compute_degrees(), layout)
        components = list_components(layout.size, layout.levels)
        posterior = compute_posterior(histogram, components, marginals[: 1 + layout.directed])[0]
        # A component's posterior is shared by all orders of its digits.
        likelihoods = posterior * np.vectorize(math.factorial, [float])(components.astype(int)).prod(axis=1)
        self._likelihoods = (likelihoods / likelihoods.max(axis=1, keepdims=True) + 1e-12).astype(f32)
        self._node_bins, self._transitions = histogram.node_bins, list_transitions(layout.size, layout.levels)

        self.fields = f32(0.3) * rng.standard_normal((layout.levels, layout.size, node_count), f32)
        self._damped_marginals = self.compute_marginals()

    def compute_marginals(self) -> Floats:
        weights = np.exp(np.maximum(self.fields - self.fields.max(axis=1, keepdims=True), MIN_LOG_WEIGHT))
        marginals = sum_over_digits(weights, self._likelihoods, self._node_bins, self._transitions)
        return np.divide(marginals, marginals.sum(axis=1, keepdims=True), out=marginals)

    @limit_blas_threads()
    def run_iterations(self, count: int) -> None:
        for _ in range(min(count, self.max_iterations - self.iteration_count)):
            marginals = self.compute_marginals()
            is_scaled = self.iteration_count < SCALED_FRACTION * self.max_iterations
            fields = self._aggregate_messages(marginals, INITIAL_ONSAGER_SCALE if is_scaled else 1)
            self.fields += DAMPING * (fields - fields.mean(axis=1, keepdims=True) - self.fields)
            self._damped_marginals += DAMPING * (marginals - self._damped_marginals)
            self.has_detected_partitions = self._whiten_fields(marginals) > DETECTION_FIELD_RMS
            self.iteration_count += 1
        self.is_finished = self.iteration_count == self.max_iterations

    def pop_log_odds(self) -> Floats:
        """Return the log-odds of each nonzero digit against 0, and release the memory of the run."""
        marginals = self.compute_marginals() + f32(1e-20)
        del self.fields, self._damped_marginals, self._matrices
        return np.array(np.log(marginals[:, 1:] / marginals[:, :1]))

    def _aggregate_messages(self, marginals: Floats, onsager_scale: float) -> Floats:
        """Return the sum of the neighbors' messages, minus the Onsager term and the effect of non-edges."""
        levels, size, node_count = marginals.shape
        fields = np.zeros_like(marginals)
        for direction, matrix in enumerate(self._matrices):
            affinities = self._affinities.T if direction else self._affinities
            rates = affinities @ marginals
            # The derivative of a node's message in its fields, averaged over the levels.
            ratios = np.einsum("lxn,lyn->xyn", 1 / rates, marginals) / levels
            derivatives = affinities[:, :, None] * ratios - marginals.mean(axis=0)
            rows = np.concatenate(
                [np.log(rates).reshape(-1, node_count), derivatives.reshape(-1, node_count)]
            )
            sums = np.ascontiguousarray((matrix @ rows.T).T).reshape(-1, size, node_count)
            own_messages = np.log(affinities.T @ self._damped_marginals)
            scale = onsager_scale * (1 - 1.25 / levels)
            fields += sums[:levels] - scale * np.einsum("xyn,lyn->lxn", sums[levels:], own_messages)
            neighbor_degrees = self._degrees[-1 - direction]
            mean_rates = rates @ neighbor_degrees / neighbor_degrees.sum()
            fields -= (mean_rates - 1)[:, :, None] * self._degrees[direction]
        return fields

    def _whiten_fields(self, marginals: Floats) -> float:
        """Decorrelate the levels, and return the root mean square of the strongest contrast of digits."""
        levels, size, node_count = marginals.shape
        mean, degrees = self.fields.mean(axis=0), self._degrees.sum(axis=0)
        deviations = (self.fields - mean).reshape(-1, node_count)
        deviations -= np.outer(deviations.sum(axis=1) / degrees.sum(), degrees)
        uncertainties = 1 - (marginals.mean(axis=0) ** 2).sum(axis=0)
        covariance = ((deviations * uncertainties) @ deviations.T / uncertainties.sum()).astype(float)
        level_covariance = np.einsum("lxly->xy", covariance.reshape(levels, size, levels, size)) / (
            levels - 1
        )
        variances, contrasts = np.linalg.eigh(level_covariance)
        field_rms, contrasts = (
            np.sqrt(np.abs(variances[1:])),
            contrasts[:, 1:],
        )  # Fields sum to 0 over digits.
        coloring = (contrasts * np.clip(field_rms, MIN_FIELD_RMS, MAX_FIELD_RMS)) @ contrasts.T
        values, vectors = np.linalg.eigh(covariance)
        is_nonzero = values > 1e-5 * values[-1]
        whitening = (vectors[:, is_nonzero] / np.sqrt(values[is_nonzero])) @ vectors[:, is_nonzero].T
        transform = (np.kron(np.eye(levels), coloring) @ whitening).astype(f32)
        # The mean over the levels reinforces itself, and would give a node the same digit at every level.
        mean_rms = math.sqrt(float((mean**2 @ uncertainties).sum() / uncertainties.sum()))
        mean *= min(
            1, MAX_MEAN_RATIO * float(np.linalg.norm(coloring)) / math.sqrt(levels - 1) / (mean_rms + 1e-9)
        )
        self.fields = (transform @ deviations).reshape(marginals.shape) + mean
        return float(field_rms[-1])


def list_transitions(size: int, levels: int) -> Integers:
    """Return each (level, digit, component before, component after) that a Kronecker index can pass."""
    predecessors, nonzero_counts = (
        list_predecessors(size, levels),
        levels - list_components(size, levels)[:, 0],
    )
    is_reachable = (predecessors >= 0) & (nonzero_counts[predecessors] <= np.arange(levels)[:, None, None])
    level_numbers, digits, components = np.nonzero(is_reachable)
    return np.column_stack([level_numbers, digits, predecessors[digits, components], components])


@vector_kernel
def sum_over_digits(
    weights: Floats, likelihoods: Floats, node_bins: Integers, transitions: Integers
) -> Floats:
    """Return the unnormalized marginals of the digits, by the forward-backward algorithm.

    An index has the product of the `weights` of its digits, times `likelihoods[node_bin, component]`.
    """
    (levels, _, node_count), component_count = weights.shape, likelihoods.shape[1]
    marginals = np.zeros(weights.shape, f32)
    forward = np.empty((levels + 1, component_count, BLOCK_SIZE), f32)
    backward = np.empty((levels + 1, component_count, BLOCK_SIZE), f32)
    for start in range(0, node_count, BLOCK_SIZE):
        count = min(BLOCK_SIZE, node_count - start)
        forward.fill(0)
        backward.fill(0)
        for node in range(count):
            forward[0, 0, node] = 1
            for component in range(component_count):
                backward[levels, component, node] = likelihoods[node_bins[start + node], component]
        for row in range(len(transitions)):
            level, digit = transitions[row, 0], transitions[row, 1]
            before, after = forward[level, transitions[row, 2]], forward[level + 1, transitions[row, 3]]
            factors = weights[level, digit, start:]
            for node in range(count):
                after[node] += factors[node] * before[node]
        for row in range(len(transitions) - 1, -1, -1):
            level, digit = transitions[row, 0], transitions[row, 1]
            before, after = backward[level, transitions[row, 2]], backward[level + 1, transitions[row, 3]]
            prefixes, factors = forward[level, transitions[row, 2]], weights[level, digit, start:]
            output = marginals[level, digit, start:]
            for node in range(count):
                before[node] += factors[node] * after[node]
                output[node] += prefixes[node] * factors[node] * after[node]
    return marginals
