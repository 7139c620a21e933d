"""Metropolis moves for a 2x2 initiator [a b; c d], at constant cost per rejected proposal.

Setting one bit of a node's Kronecker index changes the log-likelihood by a bias that depends on its degrees,
plus log(ad / bc) times the weight of its neighbors that have this bit set. `neighbor_sums` caches those
weights, so only an accepted move visits neighbors. A pass proposes the same swap for every index, in order.
"""

import math

import numpy as np

from kronfit.graph import Integers
from kronfit.kernels.fastmath import f32, fill_thresholds
from kronfit.kernels.jit import hot_kernel, inline_kernel, prefetch
from kronfit.kernels.random import sample_next_uniform
from kronfit.models.kronecker.mcmc.adjacency import INLINE_NEIGHBOR_COUNT, Adjacency
from kronfit.models.kronecker.mcmc.proposals import (
    Subcube,
    accept_adjacent_swap,
    get_rank_cutoff,
    sample_other_index,
)
from kronfit.models.kronecker.mcmc.state import (
    IN,
    LOOP,
    NEIGHBOR,
    NEXT,
    OUT,
    PROPOSAL_BATCH_SIZE,
    WEIGHT,
    ChainState,
)

u64 = np.uint64
EXCHANGES_PER_FLIP = 2
MIN_PREFETCH_NODES = 2**15  # A smaller graph fits in the cache, where prefetching only adds instructions.
PREFETCH_DISTANCE = 16  # In proposals.


@hot_kernel
def run_binary_sweep(adjacency: Adjacency, state: ChainState, subcube: Subcube) -> None:
    """Run one flip pass and `EXCHANGES_PER_FLIP` exchange passes for each active bit of `subcube`."""
    a, b = math.log(state.theta[0, 0]), math.log(state.theta[0, 1])
    c, d = math.log(state.theta[1, 0]), math.log(state.theta[1, 1])
    degrees, bits = state.weighted_degrees, subcube.active_positions
    biases = subcube.biases
    for index in range(len(biases)):
        node = subcube.nodes[index]
        biases[index] = (
            degrees[node, OUT] * (c - a) + degrees[node, IN] * (b - a) + degrees[node, LOOP] * (d - a)
        )
    coupling, offset = f32(a + d - b - c), sample_next_uniform(state.rng_state)
    for index in range(len(bits)):
        # `_run_pass` is inlined at both calls, where `is_exchange` is a compile-time constant.
        cutoff = get_rank_cutoff(adjacency, False, offset, index)
        _run_pass(adjacency, state, subcube, coupling, cutoff, bits[index], bits[index], False)
        for exchange in range(min(EXCHANGES_PER_FLIP, len(bits) - 1)):
            other_position = bits[sample_other_index(index, len(bits), state.rng_state)]
            cutoff = get_rank_cutoff(adjacency, True, offset, EXCHANGES_PER_FLIP * index + exchange)
            _run_pass(adjacency, state, subcube, coupling, cutoff, bits[index], other_position, True)


@inline_kernel
def _run_pass(
    adjacency: Adjacency,
    state: ChainState,
    subcube: Subcube,
    coupling: f32,
    cutoff: np.uint32,
    position: int,
    other_position: int,
    is_exchange: bool,
) -> None:
    """Propose that node u set the bit at `position` and, in an exchange, clear that at `other_position`.

    Node v, which is at the resulting index, makes the reverse move.
    """
    sums = state.neighbor_sums[subcube.levels[position]]
    other_sums = state.neighbor_sums[subcube.levels[other_position]]
    nodes, biases, thresholds = subcube.nodes, subcube.biases, state.thresholds
    bit, other_bit = u64(1 << position), u64(is_exchange << other_position)
    low_mask, high_mask = (
        u64(-1 << min(position, other_position)),
        u64(-is_exchange << max(position, other_position)),
    )
    pair_count = len(nodes) >> (1 + is_exchange)
    bases, u_nodes, v_nodes = state.proposals[0], state.proposals[1], state.proposals[2]
    should_prefetch = len(adjacency.nodes) > MIN_PREFETCH_NODES
    for start in range(0, pair_count, PROPOSAL_BATCH_SIZE):
        count = 0
        for pair in range(start, min(start + PROPOSAL_BATCH_SIZE, pair_count)):
            base = u64(pair) + (u64(pair) & low_mask)  # Inserts a zero bit.
            base += base & high_mask
            u, v = nodes[base | other_bit], nodes[base | bit]
            bases[u64(count)], u_nodes[u64(count)], v_nodes[u64(count)] = base, u, v
            count += min(u, v) < cutoff
        fill_thresholds(thresholds, count, state.rng_state)
        for index in range(0 if is_exchange else count):  # In an exchange, the biases cancel.
            thresholds[index] -= biases[u64(bases[index])] - biases[bases[index] | bit]
        for index in range(count):
            if should_prefetch:
                _prefetch_proposals(adjacency, state, index, count, sums, other_sums, is_exchange)
            u, v = u_nodes[index], v_nodes[index]
            previous_sum = sums[v]
            other_difference = other_sums[u] - other_sums[v] if is_exchange else 0
            log_ratio = coupling * f32(sums[u] - previous_sum - other_difference)
            if log_ratio > thresholds[index]:
                u_index, v_index = u64(bases[index]) | other_bit, u64(bases[index]) | bit
                _update_neighbors(adjacency, state, u, sums, other_sums, 1, is_exchange)
                mutual_weight = sums[v] - previous_sum
                if mutual_weight:
                    log_ratio += f32(0) if is_exchange else biases[u_index] - biases[v_index]
                    error = coupling * mutual_weight * (1 + is_exchange)
                    if not accept_adjacent_swap(log_ratio, error, state.rng_state):
                        _update_neighbors(adjacency, state, u, sums, other_sums, -1, is_exchange)
                        continue
                _update_neighbors(adjacency, state, v, sums, other_sums, -1, is_exchange)
                nodes[u_index], nodes[v_index] = v, u
                biases[u_index], biases[v_index] = biases[v_index], biases[u_index]


@inline_kernel
def _prefetch_proposals(
    adjacency: Adjacency,
    state: ChainState,
    index: int,
    count: int,
    sums: Integers,
    other_sums: Integers,
    is_exchange: bool,
) -> None:
    """Prefetch the data of the proposal that is `PREFETCH_DISTANCE` after `index`."""
    for row in (1, 2):
        node = state.proposals[row, u64(min(index + PREFETCH_DISTANCE, count - 1))]
        prefetch(sums, node)
        prefetch(adjacency.inline_neighbors, node * INLINE_NEIGHBOR_COUNT)
        prefetch(state.excess_heads, node)
        if is_exchange:
            prefetch(other_sums, node)
        if 2 * adjacency.high_degree_count > len(adjacency.nodes):  # Most moves then read `neighbors`.
            prefetch(adjacency.offsets, node)
            node = state.proposals[row, u64(min(index + PREFETCH_DISTANCE // 2, count - 1))]
            prefetch(adjacency.neighbors, u64(adjacency.offsets[node] + INLINE_NEIGHBOR_COUNT))


@inline_kernel
def _update_neighbors(
    adjacency: Adjacency,
    state: ChainState,
    node: np.uint32,
    sums: Integers,
    other_sums: Integers,
    sign: int,
    is_exchange: bool,
) -> None:
    for index in range(INLINE_NEIGHBOR_COUNT):
        neighbor = adjacency.inline_neighbors[u64(node * INLINE_NEIGHBOR_COUNT + index)]
        _transfer_weight(sums, other_sums, neighbor, sign, is_exchange)
    if node < adjacency.high_degree_count:
        for index in range(adjacency.offsets[node] + INLINE_NEIGHBOR_COUNT, adjacency.offsets[node + 1]):
            _transfer_weight(sums, other_sums, adjacency.neighbors[u64(index)], sign, is_exchange)
    row = state.excess_heads[node]
    while row >= 0:
        neighbor = np.uint32(state.excess[row, NEIGHBOR])
        _transfer_weight(sums, other_sums, neighbor, sign * state.excess[row, WEIGHT], is_exchange)
        row = state.excess[row, NEXT]


@inline_kernel
def _transfer_weight(
    sums: Integers, other_sums: Integers, neighbor: np.uint32, weight: int, is_exchange: bool
) -> None:
    sums[neighbor] += weight
    if is_exchange:
        other_sums[neighbor] -= weight
