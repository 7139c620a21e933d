"""The exact log-likelihood of a graph and a permutation, and its gradient, in time linear in the edges.

log P(G) is the sum of log(1 - p) over all cells, plus the sum of log p - log(1 - p) over the edges.
"""

import math
from typing import NamedTuple

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import inline_kernel, kernel, popcount
from kronfit.models.kronecker.cell_sums import compute_cell_sums
from kronfit.models.kronecker.layout import Layout

EDGE_BLOCK_SIZE = 2**15  # The number of edges whose probabilities are buffered at once.
# The layout of `edge_sums`: the sum of logit p, the count of edges with p = 1, then C / (1 - p) by entry.
LOGIT_SUM, CERTAIN_COUNT, STATISTICS = range(3)


class Likelihood(NamedTuple):
    log_likelihood: float
    gradient: Floats  # In the flattened log theta.
    information: Floats


def get_radix(layout: Layout) -> int | None:
    """Return None for a 2x2 initiator, so that numba prunes the code for larger ones before it compiles."""
    return None if layout.size == 2 else layout.size


def evaluate_likelihood(edges: Integers, permutation: Integers, theta: Floats, layout: Layout) -> Likelihood:
    """Return the likelihood with all cells observed. Bipartite `edges` must lead from rows to columns."""
    return _evaluate_likelihood(edges, permutation, theta, layout, get_radix(layout))


def compute_probabilities(cells: Integers, theta: Floats, layout: Layout) -> Floats:
    """Return the probability of each pair of Kronecker indices in `cells`."""
    probabilities, edge_sums = np.empty(len(cells)), np.zeros(STATISTICS + theta.size)
    identity = np.arange(layout.index_count)
    accumulate_edges(cells, identity, theta, layout.levels, get_radix(layout), probabilities, edge_sums)
    return probabilities


@kernel
def _evaluate_likelihood(
    edges: Integers, permutation: Integers, theta: Floats, layout: Layout, radix: int | None
) -> Likelihood:
    edge_sums, probabilities = np.zeros(STATISTICS + theta.size), np.empty(min(EDGE_BLOCK_SIZE, len(edges)))
    for start in range(0, len(edges), EDGE_BLOCK_SIZE):
        block = edges[start : start + EDGE_BLOCK_SIZE]
        accumulate_edges(block, permutation, theta, layout.levels, radix, probabilities, edge_sums)
    return combine_sums(edge_sums, theta, layout)


@kernel
def combine_sums(edge_sums: Floats, theta: Floats, layout: Layout) -> Likelihood:
    """Combine the `edge_sums` of `accumulate_edges` with the sums over all cells."""
    cell_sums = compute_cell_sums(theta, layout)
    size = len(theta)
    gradient = np.empty(size * size)
    for row in range(size):
        for column in range(size):
            observed = edge_sums[STATISTICS + row * size + column]
            if not layout.directed:
                observed = (observed + edge_sums[STATISTICS + column * size + row]) / 2
            gradient[row * size + column] = observed - cell_sums.expected_statistics[row * size + column]
    lacks_certain_edge = cell_sums.certain_count > edge_sums[CERTAIN_COUNT] + 0.25
    log_likelihood = -np.inf if lacks_certain_edge else cell_sums.empty_log_likelihood + edge_sums[LOGIT_SUM]
    return Likelihood(log_likelihood, gradient, cell_sums.information)


@kernel
def accumulate_edges(
    edges: Integers,
    permutation: Integers,
    theta: Floats,
    levels: int,
    radix: int | None,
    probabilities: Floats,
    edge_sums: Floats,
) -> None:
    """Write each edge's probability to `probabilities`, and add its terms to `edge_sums`."""
    if radix is None:
        _accumulate_binary_edges(edges, permutation, theta, levels, probabilities, edge_sums)
    else:
        _accumulate_digit_edges(edges, permutation, theta, levels, probabilities, edge_sums[STATISTICS:])
        _accumulate_logits(probabilities[: len(edges)], edge_sums)


@kernel
def _accumulate_binary_edges(
    edges: Integers,
    permutation: Integers,
    theta: Floats,
    levels: int,
    probabilities: Floats,
    edge_sums: Floats,
) -> None:
    """Group the edges by the exponents of b, c and d in p, and evaluate each group once."""
    width, powers = np.uint64(levels + 1), np.empty((4, levels + 1))
    for entry in range(4):
        powers[entry, 0] = 1
        for level in range(levels):
            powers[entry, level + 1] = powers[entry, level] * theta[entry >> 1, entry & 1]
    table, counts = np.empty((width, width, width)), np.empty((width, width, width), np.uint32)
    for b in range(levels + 1):
        for c in range(levels + 1 - b):
            for d in range(levels + 1 - b - c):
                table[b, c, d] = powers[0, levels - b - c - d] * powers[1, b] * powers[2, c] * powers[3, d]
                counts[b, c, d] = 0
    for edge in range(len(edges)):
        source = np.uint64(permutation[np.uint32(edges[edge, 0])])
        target = np.uint64(permutation[np.uint32(edges[edge, 1])])
        exponents = popcount(~source & target), popcount(source & ~target), popcount(source & target)
        probabilities[edge] = table[exponents]
        counts[exponents] += 1
    for b in range(levels + 1):
        for c in range(levels + 1 - b):
            for d in range(levels + 1 - b - c):
                count, p = counts[b, c, d], table[b, c, d]
                if not count:
                    continue
                if p == 1:
                    edge_sums[CERTAIN_COUNT] += count
                else:
                    edge_sums[LOGIT_SUM] += count * math.log(p / (1 - p))
                for entry, exponent in enumerate((levels - b - c - d, b, c, d)):
                    edge_sums[STATISTICS + entry] += count * exponent / (1 - p if p < 1 else 1.0)


@kernel
def _accumulate_logits(probabilities: Floats, edge_sums: Floats) -> None:
    """Multiply the odds until they near underflow, which amortizes each logarithm over many edges."""
    numerator = denominator = 1.0
    for p in probabilities:
        if p == 1:
            edge_sums[CERTAIN_COUNT] += 1
            continue
        numerator *= p
        denominator *= 1 - p
        if min(numerator, denominator) < 1e-150:
            edge_sums[LOGIT_SUM] += math.log(numerator / denominator)
            numerator = denominator = 1.0
    edge_sums[LOGIT_SUM] += math.log(numerator / denominator)


@kernel
def _accumulate_digit_edges(
    edges: Integers,
    permutation: Integers,
    theta: Floats,
    levels: int,
    probabilities: Floats,
    statistics: Floats,
) -> None:
    size, flat_theta, entries = np.uint64(len(theta)), theta.ravel(), np.empty(levels, np.uint64)
    level_sums = np.zeros((levels, len(flat_theta)))  # One row per level avoids a dependency chain.
    for edge in range(len(edges)):
        source, target = np.uint64(permutation[edges[edge, 0]]), np.uint64(permutation[edges[edge, 1]])
        p = 1.0
        for level in range(levels):
            (source, row), (target, column) = split_last_digit(source, size), split_last_digit(target, size)
            entries[level] = entry = row * size + column
            p *= flat_theta[entry]
        probabilities[edge] = p
        weight = 1 / (1 - p) if p < 1 else 1.0
        for level in range(levels):
            level_sums[level, entries[level]] += weight
    for level in range(levels):
        for index in range(len(flat_theta)):
            statistics[index] += level_sums[level, index]


@inline_kernel
def split_last_digit(index: np.uint64, size: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Return `divmod(index, size)` for an `index` below 2^31. In a loop, it compiles to multiplications."""
    quotient = index * (np.uint64(2**34) // size + np.uint64(1)) >> np.uint64(34)
    return quotient, index - quotient * size
