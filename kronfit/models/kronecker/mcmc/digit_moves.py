"""Metropolis moves for initiators larger than 2x2: those of `binary_moves`, on digits instead of bits."""

import math

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.fastmath import f32, fill_thresholds
from kronfit.kernels.jit import LANES, dot_lane_differences, hot_kernel, inline_kernel, kernel, prefetch
from kronfit.kernels.random import sample_next_uniform
from kronfit.models.kronecker.mcmc.adjacency import Adjacency
from kronfit.models.kronecker.mcmc.proposals import (
    accept_adjacent_swap,
    get_rank_cutoff,
    sample_other_index,
)
from kronfit.models.kronecker.mcmc.state import (
    LOOP,
    NEIGHBOR,
    NEXT,
    PROPOSAL_BATCH_SIZE,
    WEIGHT,
    ChainState,
)

u32, u64 = np.uint32, np.uint64
_PREFETCH_DISTANCE = 12


@kernel
def run_digit_sweep(adjacency: Adjacency, state: ChainState, nodes: Integers, levels: int) -> None:
    """Run one flip pass and `size` exchange passes for each level and each pair of digits x < y."""
    theta, size = state.theta, len(state.theta)
    # The change in log p when x becomes y: for an arc to each digit, an arc from each digit, and a self-loop.
    # Zeros before the last pad the others to whole vectors.
    log_ratios = np.zeros(2 * size + LANES, f32)
    for y in range(size):
        for x in range(y):
            for digit in range(size):
                log_ratios[digit] = math.log(theta[y, digit] / theta[x, digit])
                log_ratios[size + digit] = math.log(theta[digit, y] / theta[digit, x])
            log_ratios[-1] = math.log(theta[y, y] / theta[x, x])
            for level in range(levels):
                _run_pass(adjacency, state, nodes, log_ratios, level, level, x, y)
                for _ in range(min(size, levels - 1)):
                    other_level = sample_other_index(level, levels, state.rng_state)
                    _run_pass(adjacency, state, nodes, log_ratios, level, other_level, x, y)


@hot_kernel
def _run_pass(
    adjacency: Adjacency,
    state: ChainState,
    nodes: Integers,
    log_ratios: Floats,
    level: int,
    other_level: int,
    x: int,
    y: int,
) -> None:
    """Propose that node u change digit x to y at `level` and, in an exchange, y to x at `other_level`.

    Node v, which is at the resulting index, makes the reverse move.
    """
    size, is_exchange = len(state.theta), level != other_level
    sums, other_sums, width = state.neighbor_sums[level], state.neighbor_sums[other_level], u64(2 * size)
    stride, other_stride = size**level, size**other_level * is_exchange
    low_stride, high_stride = size ** min(level, other_level), size ** max(level, other_level)
    pair_count = len(nodes) // size ** (1 + is_exchange)
    cutoff = get_rank_cutoff(adjacency, is_exchange, sample_next_uniform(state.rng_state), 0)
    coupling = log_ratios[y] - log_ratios[x]
    u_offset, v_offset = x * stride + y * other_stride, y * stride + x * other_stride
    base, low_count, high_count, high_period = 0, 0, 0, high_stride // size * is_exchange
    bases, u_nodes, v_nodes = state.proposals[0], state.proposals[1], state.proposals[2]
    for start in range(0, pair_count, PROPOSAL_BATCH_SIZE):
        count = min(PROPOSAL_BATCH_SIZE, pair_count - start)
        proposal_count = u64(0)
        for _ in range(count):
            u, v = nodes[u64(base + u_offset)], nodes[u64(base + v_offset)]
            bases[proposal_count], u_nodes[proposal_count], v_nodes[proposal_count] = base, u, v
            proposal_count += u64(min(u, v) < cutoff)
            # The next index whose digits at both levels are 0.
            low_count, high_count = low_count + 1, high_count + 1
            is_low_carry, is_high_carry = low_count == low_stride, high_count == high_period
            base += 1 + (low_stride * is_low_carry + high_stride * is_high_carry) * (size - 1)
            low_count, high_count = low_count * (not is_low_carry), high_count * (not is_high_carry)
        count = int(np.int64(proposal_count))
        fill_thresholds(state.thresholds, count, state.rng_state)
        for index in range(count):
            later_index = u64(min(index + _PREFETCH_DISTANCE, count - 1))
            for node in u_nodes[later_index], v_nodes[later_index]:
                prefetch(sums, node * width)
                prefetch(other_sums, node * width)
            u, v = u_nodes[index], v_nodes[index]
            log_ratio = _compute_log_ratio(sums, log_ratios, u, v, width)
            if is_exchange:
                log_ratio -= _compute_log_ratio(other_sums, log_ratios, u, v, width)
            else:
                loop_difference = state.weighted_degrees[u, LOOP] - state.weighted_degrees[v, LOOP]
                log_ratio += f32(loop_difference) * log_ratios[-1]
            if log_ratio <= state.thresholds[index]:
                continue
            to_y, from_y = v * width + u64(y), v * width + u64(size + y)
            previous_sum = sums[to_y] + sums[from_y]
            _update_neighbors(adjacency, state, u, sums, other_sums, x, y, is_exchange)
            mutual_weight = sums[to_y] + sums[from_y] - previous_sum
            error = coupling * mutual_weight * (1 + is_exchange)
            if mutual_weight and not accept_adjacent_swap(log_ratio, error, state.rng_state):
                _update_neighbors(adjacency, state, u, sums, other_sums, y, x, is_exchange)
                continue
            _update_neighbors(adjacency, state, v, sums, other_sums, y, x, is_exchange)
            nodes[u64(bases[index] + u_offset)], nodes[u64(bases[index] + v_offset)] = v, u


@inline_kernel
def _compute_log_ratio(
    sums: Integers, log_ratios: Floats, u: np.uint32, v: np.uint32, width: np.uint64
) -> f32:
    total = f32(0)
    for lane in range(0, np.int64(width), LANES):
        total += dot_lane_differences(sums, u * width + u64(lane), v * width + u64(lane), log_ratios, lane)
    return total


@inline_kernel
def _update_neighbors(
    adjacency: Adjacency,
    state: ChainState,
    node: np.uint32,
    sums: Integers,
    other_sums: Integers,
    x: int,
    y: int,
    is_exchange: bool,
) -> None:
    size, in_offset = len(state.theta), adjacency.in_offsets[node]
    for index in range(adjacency.offsets[node], adjacency.offsets[node + u32(1)]):
        start = (2 * adjacency.neighbors[u64(index)] + (index < in_offset)) * size
        _transfer_weight(sums, other_sums, start, x, y, 1, is_exchange)
    row = state.excess_heads[node]
    while row >= 0:
        start = (2 * state.excess[row, NEIGHBOR] + 1 - (row & 1)) * size
        _transfer_weight(sums, other_sums, start, x, y, state.excess[row, WEIGHT], is_exchange)
        row = state.excess[row, NEXT]


@inline_kernel
def _transfer_weight(
    sums: Integers, other_sums: Integers, start: int, x: int, y: int, weight: int, is_exchange: bool
) -> None:
    sums[u64(start + x)] -= weight
    sums[u64(start + y)] += weight
    if is_exchange:
        other_sums[u64(start + x)] += weight
        other_sums[u64(start + y)] -= weight
