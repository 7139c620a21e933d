"""The parts of a Metropolis proposal that do not depend on the initiator size.

A proposal swaps the nodes at two Kronecker indices. In a flip, the indices differ at one level. In an
exchange, they differ at two levels in opposite ways, so they have the same expected degree.
"""

import math
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.fastmath import f32
from kronfit.kernels.jit import hot_kernel
from kronfit.kernels.random import sample_next_integer, sample_next_uniform
from kronfit.models.kronecker.mcmc.adjacency import Adjacency

FULL_PASS_PROBABILITY = 0.25  # That a flip pass includes the pairs without a core node.
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Subcube(NamedTuple):
    """The Kronecker indices that one sweep permutes: all of them, one side, or one block of a side."""

    nodes: Integers  # The node at each local index.
    levels: Integers  # The level of each digit position of a local index.
    active_positions: Integers  # The digit positions that the sweep changes.
    biases: Floats  # A float32 buffer with one element per local index.


@hot_kernel
def sample_other_index(index: int, count: int, rng_state: Integers) -> int:
    """Return a uniform integer below `count`, other than `index`."""
    return (index + 1 + sample_next_integer(rng_state, count - 1)) % count


@hot_kernel
def get_rank_cutoff(adjacency: Adjacency, is_exchange: bool, offset: float, pass_index: int) -> np.uint32:
    """Return the cutoff of a pass, which proposes only the pairs that have a node of lower degree rank.

    The rule is symmetric, so detailed balance holds. It favors the core: nodes of low degree mix quickly,
    and their high acceptance rate makes them expensive. The cutoffs of a sweep are a low-discrepancy
    sequence with a uniform `offset`, so all sweeps do about the same work.
    """
    uniform = (offset + pass_index * GOLDEN_RATIO) % 1
    if is_exchange:
        return np.uint32(math.ceil(adjacency.core_count * math.sqrt(uniform)))
    return np.uint32(len(adjacency.nodes) if uniform < FULL_PASS_PROBABILITY else adjacency.core_count)


@hot_kernel
def accept_adjacent_swap(log_ratio: f32, error: f32, rng_state: Integers) -> bool:
    """Apply the second stage of delayed acceptance to a swap of adjacent nodes.

    The first stage evaluated each node with the other one fixed, which added `error` to `log_ratio`.
    """
    exact = log_ratio - error
    threshold = float(exact + min(f32(0), error - exact) - min(f32(0), log_ratio))
    return math.log(sample_next_uniform(rng_state)) < threshold
