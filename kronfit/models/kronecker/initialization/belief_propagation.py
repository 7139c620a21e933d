"""Belief propagation over the bits of the Kronecker indices, which initializes chains for 2x2 initiators.

Each bit partitions the nodes into two communities. Above the Kesten-Stigum threshold the partitions are
detectable, but a Metropolis chain gets trapped in mixtures of them, and belief propagation does not. Messages
are stored per node and not per edge, with the Onsager correction (approximate message passing), so memory
does not grow with the edge count.
"""

from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.fastmath import approximate_exp, f32
from kronfit.kernels.jit import LANES, add_lanes, prefetch, vector_kernel
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import Adjacency

DAMPING = f32(0.5)
MIN_FIELD_RMS, MAX_FIELD_RMS = 0.7, 3.0  # The root mean square of the fields is clipped to this range.
DETECTION_FIELD_RMS = 1.2  # Above this, a fixed point has detected the partitions.
# A run has stalled if its fields are below this root mean square, and grew by less than this between checks.
MAX_STALLED_FIELD_RMS, MIN_GROWTH = 1.5, 1.015
CHECK_INTERVAL = 10  # Iterations between convergence checks.
CHECK_NODE_COUNT = 2048
TOLERANCE = 0.015  # The relative change between checks in the fields of the first `CHECK_NODE_COUNT` nodes.
MESSAGE_SCALE = f32(2**14)  # Messages lie in (-1, 1). 16-bit fixed point halves the memory traffic.
PREFETCH_DISTANCE = 24  # In neighbors.
BLOCK_SIZE = 256  # The number of nodes whose beliefs fit in the L1 cache.


class Beliefs(NamedTuple):
    """Two-dimensional arrays are indexed by level and node, unless their comment says otherwise."""

    fields: Floats  # The log-odds that a bit is set, minus the node's bias.
    biases: Floats  # Lagrange multipliers that hold each node's mean bit at its entry of `bit_means`.
    bit_means: Floats
    damped_messages: Integers  # The exponential moving average of the messages.
    messages: Integers  # By node and level. One more lane holds the mean variance of the node's bits.
    degree_basis: Floats  # Orthonormal rows that span the degrees, which are projected out of the fields.
    weighted_degree_basis: Floats


class BeliefPropagation:
    """One run of belief propagation. `bit_means` is the expected fraction of set bits of each node."""

    def __init__(
        self,
        adjacency: Adjacency,
        layout: Layout,
        theta: Floats,
        bit_means: Floats,
        rng: np.random.Generator,
        max_iterations: int,
    ) -> None:
        bit_means = np.clip(bit_means, 0.02, 0.98).astype(f32)
        shape = layout.levels, len(bit_means)
        self.adjacency, self.max_iterations = adjacency, max_iterations
        # The derivative of a node's log-odds in the probability that a typical neighbor has the bit set.
        self.coupling = f32(np.linalg.det(theta) * theta.sum() ** 2 / (theta.sum(0) * theta.sum(1)).prod())
        self.beliefs = Beliefs(
            rng.standard_normal(shape, f32),
            np.log(bit_means / (1 - bit_means)),
            bit_means,
            np.zeros(shape, np.int16),
            np.zeros((len(bit_means), (layout.levels // LANES + 1) * LANES), np.int16),
            *_build_degree_basis(adjacency, layout.directed),
        )
        self.iteration_count, self.is_finished, self.has_detected_partitions = 0, False, False
        self._checked_rms = 0.0
        self._checked_fields = np.zeros_like(self.beliefs.fields[:, :CHECK_NODE_COUNT])
        compute_messages(self.beliefs, MIN_FIELD_RMS * np.eye(layout.levels, dtype=f32))

    def run_iterations(self, count: int) -> None:
        for _ in range(count):
            if self.is_finished:
                return
            aggregate_messages(self.adjacency, self.beliefs, self.coupling)
            whitening, field_rms = _compute_whitening(_project_fields(self.beliefs))
            compute_messages(self.beliefs, whitening)
            self.iteration_count += 1
            if self.iteration_count % CHECK_INTERVAL == 0:
                fields = self.beliefs.fields[:, :CHECK_NODE_COUNT].copy()
                has_converged = np.abs(fields - self._checked_fields).sum() < TOLERANCE * np.abs(fields).sum()
                has_stalled = field_rms < min(MIN_GROWTH * self._checked_rms, MAX_STALLED_FIELD_RMS)
                self._checked_fields, self._checked_rms = fields, field_rms
                self.has_detected_partitions = bool(has_converged and field_rms > DETECTION_FIELD_RMS)
                self.is_finished = bool(
                    has_converged or has_stalled or self.iteration_count >= self.max_iterations
                )

    def pop_log_odds(self) -> Floats:
        """Return the log-odds of each bit for `assign_by_beliefs`, and release the memory of the run."""
        fields, biases = self.beliefs[:2]
        del self.beliefs
        return np.add(fields, biases, out=fields)[:, None]


def _build_degree_basis(adjacency: Adjacency, directed: bool) -> tuple[Floats, Floats]:
    """Return the degree and out-degree vectors, orthonormal under weights 1 / degree, and those weighted."""
    out_degrees, in_degrees = (degrees.astype(float) for degrees in adjacency.compute_degrees())
    degrees = out_degrees + in_degrees
    weights = 1 / np.maximum(degrees, 1)
    basis = [degrees / np.sqrt((degrees**2 * weights).sum())]
    residual = out_degrees - basis[0] * (out_degrees * basis[0] * weights).sum()
    if directed and (norm := np.sqrt((residual**2 * weights).sum())) > 1e-6:
        basis.append(residual / norm)
    return np.array(basis, f32), np.array(basis * weights, f32)


def _compute_whitening(covariance: Floats) -> tuple[Floats, float]:
    """Return the matrix that decorrelates the levels, and the root mean square of the fields.

    Without whitening, all levels would converge to the same partition.
    """
    values, vectors = np.linalg.eigh(covariance)
    values, vectors = values[1:] + 1e-6 * values[-1] + 1e-30, vectors[:, 1:]  # Fields sum to 0 over levels.
    field_rms = float(np.sqrt(values.mean()))
    scales = np.clip(field_rms, MIN_FIELD_RMS, MAX_FIELD_RMS) / np.sqrt(values)
    return np.array((vectors * scales) @ vectors.T, f32), field_rms


@vector_kernel
def compute_messages(beliefs: Beliefs, whitening: Floats) -> None:
    """Whiten the fields, and convert them to messages."""
    levels, node_count = beliefs.fields.shape
    marginals = np.empty((levels, BLOCK_SIZE), f32)
    means, variances = np.empty(BLOCK_SIZE, f32), np.empty(BLOCK_SIZE, f32)
    for start in range(0, node_count, BLOCK_SIZE):
        count = min(BLOCK_SIZE, node_count - start)
        biases, bit_means = beliefs.biases[start:], beliefs.bit_means[start:]
        _transform_block(beliefs.fields, whitening, start, count, marginals)
        for _ in range(2):  # Newton steps on the biases.
            for node in range(count):
                means[node] = variances[node] = 0
            for level in range(levels):
                fields = beliefs.fields[level, start:]
                for node in range(count):
                    log_odds = min(max(fields[node] + biases[node], f32(-15)), f32(15))
                    marginals[level, node] = marginal = f32(1) / (f32(1) + approximate_exp(-log_odds))
                    means[node] += marginal / f32(levels)
                    variances[node] += marginal * (f32(1) - marginal) / f32(levels)
            for node in range(count):
                step = (bit_means[node] - means[node]) / (variances[node] + f32(0.01))
                biases[node] += min(max(step, f32(-1)), f32(1))
        for node in range(count):
            for level in range(levels):
                message = marginals[level, node] - means[node]
                beliefs.messages[start + node, level] = np.int16(MESSAGE_SCALE * message)
            beliefs.messages[start + node, levels] = np.int16(MESSAGE_SCALE * variances[node])


@vector_kernel
def _transform_block(values: Floats, matrix: Floats, start: int, count: int, buffer: Floats) -> None:
    """Multiply `count` columns of `values`, from `start`, by `matrix` in place."""
    for level in range(len(values)):
        for node in range(count):
            buffer[level, node] = values[level, start:][node]
    for level in range(len(values)):
        output = values[level, start:]
        for node in range(count):
            output[node] = 0
        for other_level in range(len(values)):
            factor = matrix[level, other_level]
            for node in range(count):
                output[node] += factor * buffer[other_level, node]


@vector_kernel
def aggregate_messages(adjacency: Adjacency, beliefs: Beliefs, coupling: f32) -> None:
    """Move each field towards the sum of the neighbors' messages minus the Onsager term."""
    levels, node_count = beliefs.fields.shape
    messages, lane_count = beliefs.messages, beliefs.messages.shape[1]
    sums, neighbors = np.empty((BLOCK_SIZE, lane_count), f32), adjacency.neighbors
    last_index = np.int64(adjacency.offsets[-1]) - 1
    # Centering the messages over the levels reduces their susceptibility.
    susceptibility, gain = coupling * f32(1 - 1.25 / levels) / MESSAGE_SCALE, coupling / MESSAGE_SCALE
    for start in range(0, node_count, BLOCK_SIZE):
        count = min(BLOCK_SIZE, node_count - start)
        sums.fill(0)
        for node in range(count):
            for index in range(adjacency.offsets[start + node], adjacency.offsets[start + node + 1]):
                next_index = (
                    index + PREFETCH_DISTANCE if index + PREFETCH_DISTANCE < last_index else last_index
                )
                next_row = np.int64(neighbors[np.uint64(next_index)]) * lane_count
                prefetch(messages, next_row)
                prefetch(messages, next_row + levels)
                row = np.int64(neighbors[np.uint64(index)]) * lane_count
                for lane in range(0, lane_count, LANES):
                    add_lanes(sums, node * lane_count + lane, messages, row + lane)
        for level in range(levels):
            fields, damped = beliefs.fields[level, start:], beliefs.damped_messages[level, start:]
            latest = messages[start:]
            for node in range(count):
                onsager_term = susceptibility * sums[node, levels] * f32(damped[node])
                fields[node] += DAMPING * (gain * (sums[node, level] - onsager_term) - fields[node])
                damped[node] += np.int16(DAMPING * f32(latest[node, level] - damped[node]))


@vector_kernel
def _project_fields(beliefs: Beliefs) -> Floats:
    """Project the degree basis out of the fields, and return the covariance matrix of the levels."""
    levels, node_count = beliefs.fields.shape
    for level in range(levels):
        fields = beliefs.fields[level]
        for row in range(len(beliefs.degree_basis)):
            coefficient = f32(0)
            for node in range(node_count):
                coefficient += fields[node] * beliefs.weighted_degree_basis[row, node]
            for node in range(node_count):
                fields[node] -= coefficient * beliefs.degree_basis[row, node]
    covariance, weighted, total_weight = np.zeros((levels, levels)), np.empty(BLOCK_SIZE, f32), 0.0
    for start in range(0, node_count, BLOCK_SIZE):
        count, bit_means = min(BLOCK_SIZE, node_count - start), beliefs.bit_means[start:]
        for node in range(count):
            total_weight += bit_means[node] * (1 - bit_means[node])
        for level in range(levels):
            fields = beliefs.fields[level, start:]
            for node in range(count):
                weighted[node] = fields[node] * bit_means[node] * (f32(1) - bit_means[node])
            for other_level in range(level + 1):
                fields, product = beliefs.fields[other_level, start:], f32(0)
                for node in range(count):
                    product += weighted[node] * fields[node]
                covariance[level, other_level] += product
    for level in range(levels):
        for other_level in range(level + 1):
            value = covariance[level, other_level] / total_weight
            covariance[other_level, level] = covariance[level, other_level] = value
    return covariance
