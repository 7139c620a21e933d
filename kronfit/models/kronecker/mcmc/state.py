"""The state of a Metropolis chain over permutations, and the Gibbs step for its auxiliary edge weights.

An edge's factor in the likelihood is p / (1 - p) = p + p^2 + p^3 + ... Each edge therefore gets an auxiliary
weight w, geometric given p. Given the weights, the factor is p^w, whose logarithm is a sum over the levels,
so a proposal needs no table and no logarithm. Alternating between weights and permutation preserves the exact
posterior. Few edges have w > 1. Their excess weight, w - 1, is stored in one linked list per node.
"""

from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import LANES, hot_kernel, inline_kernel, kernel
from kronfit.kernels.random import sample_next_uniform
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.likelihood import (
    EDGE_BLOCK_SIZE,
    STATISTICS,
    Likelihood,
    accumulate_edges,
    combine_sums,
    split_last_digit,
)
from kronfit.models.kronecker.mcmc.adjacency import INLINE_NEIGHBOR_COUNT, Adjacency

OUT, IN, LOOP = range(3)  # The columns of `weighted_degrees`.
NEIGHBOR, WEIGHT, NEXT = range(3)  # The columns of `excess`.
PROPOSAL_BATCH_SIZE = 1024


class ChainState(NamedTuple):
    theta: Floats
    inverse_permutation: Integers  # The node at each Kronecker index.
    permutation: Integers  # The Kronecker index of each node, as of the last `resample_weights`.
    side_offsets: Integers  # The range of each side of a bipartite graph in `inverse_permutation`.
    side_levels: Integers
    # By level and node. For a 2x2 initiator, the total weight of the neighbors whose bit is set. Otherwise
    # each node has 2 * size entries: the weight of its arcs to each digit, then from each digit.
    neighbor_sums: Integers
    weighted_degrees: Integers
    excess_heads: Integers  # Each node's first row of `excess`, or -1.
    excess: Integers  # Two rows for each edge with excess weight: the source's, then the target's.
    excess_row_count: Integers  # One element.
    rng_state: Integers
    proposals: Integers  # Rows: the base index of each proposed pair, and its two nodes.
    thresholds: Floats


def create_state(
    adjacency: Adjacency,
    layout: Layout,
    theta: Floats,
    inverse_permutation: Integers,
    rng: np.random.Generator,
) -> ChainState:
    node_count = len(adjacency.nodes) + 1
    # Both kinds of row have padding, for accesses of a fixed length.
    row_length = (
        node_count + INLINE_NEIGHBOR_COUNT if layout.size == 2 else node_count * 2 * layout.size + LANES
    )
    state = ChainState(
        theta=np.array(theta, float, order="C"),
        inverse_permutation=inverse_permutation.astype(np.uint32),
        permutation=np.zeros(node_count, np.int64),
        side_offsets=np.cumsum([0, *layout.side_sizes]),
        side_levels=np.array(layout.side_levels),
        neighbor_sums=np.zeros((layout.levels, row_length), np.int32),
        weighted_degrees=np.zeros((node_count, 3), np.int32),
        excess_heads=np.full(node_count, -1, np.int32),
        excess=np.empty((adjacency.edges.size, 3), np.int32),  # Pages that are never written use no memory.
        excess_row_count=np.zeros(1, np.int64),
        rng_state=rng.integers(2**64, size=1, dtype=np.uint64),
        proposals=np.empty((3, PROPOSAL_BATCH_SIZE), np.uint32),
        thresholds=np.empty(PROPOSAL_BATCH_SIZE, np.float32),
    )
    _initialize_weights(adjacency, state)
    return state


@hot_kernel
def _initialize_weights(adjacency: Adjacency, state: ChainState) -> None:
    _update_permutation(state)
    for node in range(len(adjacency.nodes)):  # Iterating by node writes `neighbor_sums` sequentially.
        for index in range(adjacency.offsets[node], adjacency.offsets[node + 1]):
            direction = OUT if index < adjacency.in_offsets[node] else IN
            _add_endpoint_weight(state, node, int(adjacency.neighbors[index]), direction, 1)
    for edge in range(len(adjacency.edges)):
        source, target = adjacency.edges[edge, 0], adjacency.edges[edge, 1]
        state.weighted_degrees[source, LOOP] += source == target


@hot_kernel
def _update_permutation(state: ChainState) -> None:
    for side in range(len(state.side_levels)):
        for index in range(state.side_offsets[side], state.side_offsets[side + 1]):
            state.permutation[state.inverse_permutation[index]] = index - state.side_offsets[side]


@hot_kernel
def _add_edge_weight(state: ChainState, source: int, target: int, weight: int) -> None:
    if source == target:
        state.weighted_degrees[source, LOOP] += weight
    else:
        _add_endpoint_weight(state, source, target, OUT, weight)
        _add_endpoint_weight(state, target, source, IN, weight)


@inline_kernel
def _add_endpoint_weight(state: ChainState, node: int, neighbor: int, direction: int, weight: int) -> None:
    state.weighted_degrees[node, direction] += weight
    size, index = np.uint64(len(state.theta)), np.uint64(state.permutation[neighbor])
    start = np.uint64(2 * node + direction) * size
    for level in range(len(state.neighbor_sums)):
        if size == 2:
            state.neighbor_sums[level, node] += weight * (np.int64(index) >> level & 1)
        else:
            index, digit = split_last_digit(index, size)
            state.neighbor_sums[level, start + digit] += weight


@hot_kernel
def _add_excess_weight(state: ChainState, source: int, target: int, weight: int) -> None:
    _add_edge_weight(state, source, target, weight)
    for node, neighbor in ((source, target), (target, source)):
        row = state.excess_row_count[0]
        state.excess[row, NEIGHBOR], state.excess[row, WEIGHT] = neighbor, weight
        state.excess[row, NEXT] = state.excess_heads[node]
        if source != target:
            state.excess_heads[node] = row
        state.excess_row_count[0] += 1


@kernel
def resample_weights(
    adjacency: Adjacency, layout: Layout, radix: int | None, state: ChainState
) -> Likelihood:
    """Resample the weight of each edge, and return the likelihood of the current theta and permutation."""
    clear_excess_weights(state)
    edge_sums = np.zeros(STATISTICS + state.theta.size)
    weighted_edges = sample_excess_weights(adjacency.edges, layout, radix, state, edge_sums)
    return apply_excess_weights(weighted_edges, layout, state, edge_sums)


@hot_kernel
def clear_excess_weights(state: ChainState) -> None:
    """Reset each weight to 1, and update `permutation`."""
    _update_permutation(state)
    for row in range(0, state.excess_row_count[0], 2):
        source, target = state.excess[row + 1, NEIGHBOR], state.excess[row, NEIGHBOR]
        _add_edge_weight(state, source, target, -state.excess[row, WEIGHT])
        state.excess_heads[source] = state.excess_heads[target] = -1
    state.excess_row_count[0] = 0


@kernel
def sample_excess_weights(
    edges: Integers, layout: Layout, radix: int | None, state: ChainState, edge_sums: Floats
) -> Integers:
    """Add the terms of `edges` to `edge_sums`, and return (source, target, weight) for each excess weight."""
    probabilities = np.empty(min(EDGE_BLOCK_SIZE, len(edges)))
    weighted_edges, count = np.empty((len(edges), 3), np.int32), 0
    # Inversion sampling: one uniform number locates the next edge with excess weight.
    survival_ratio = 1 / sample_next_uniform(state.rng_state)
    for start in range(0, len(edges), EDGE_BLOCK_SIZE):
        block = edges[start : start + EDGE_BLOCK_SIZE]
        accumulate_edges(
            block, state.permutation, state.theta, layout.levels, radix, probabilities, edge_sums
        )
        for edge in range(len(block)):
            survival_ratio *= 1 - probabilities[edge]
            if survival_ratio < 1:
                weight = 1
                while sample_next_uniform(state.rng_state) < probabilities[edge]:
                    weight += 1
                weighted_edges[count, 0], weighted_edges[count, 1] = block[edge, 0], block[edge, 1]
                weighted_edges[count, 2] = weight
                count, survival_ratio = count + 1, 1 / sample_next_uniform(state.rng_state)
    return weighted_edges[:count]


@kernel
def apply_excess_weights(
    weighted_edges: Integers, layout: Layout, state: ChainState, edge_sums: Floats
) -> Likelihood:
    """Add the output of `sample_excess_weights` to `state`, and return the likelihood of `edge_sums`."""
    for row in range(len(weighted_edges)):
        _add_excess_weight(state, weighted_edges[row, 0], weighted_edges[row, 1], weighted_edges[row, 2])
    return combine_sums(edge_sums, state.theta, layout)
