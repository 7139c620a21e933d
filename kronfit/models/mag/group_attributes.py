"""Inference of binary MAG attributes that explain the community structure, given the degrees.

Each attribute is a bisection in a degree-corrected block model, conditional on the earlier bisections. It is
initialized from an eigenvector, and refined by stochastic EM.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.special import entr, rel_entr

from kronfit.analysis.adjacency import Adjacency, build_adjacency, build_degree_ordered_adjacency, get_arcs
from kronfit.graph import Floats, Graph, Integers
from kronfit.kernels.jit import LANES, add_lanes, hot_kernel, kernel, prefetch
from kronfit.kernels.random import sample_uniform

MAX_BLOCKS = 256  # A bisection is conditional on the previous eight.
ORTHOGONALIZATION_COUNT = 4
PRODUCTS_PER_ORTHOGONALIZATION = 10
EM_SWEEPS = 12
MIN_AFFINITY = 1e-3
_PREFETCH_DISTANCE = 16


class Bisection(NamedTuple):
    sides: Integers  # [node]: 0 or 1.
    shares: Floats  # [side]: its fraction of the degree sum.
    affinity: Floats  # Symmetric, and normalized to leave every expected degree unchanged.
    gain: float  # In log-likelihood, less the description length of `sides`.


def find_bisections(graph: Graph, max_count: int, rng: np.random.Generator) -> Iterator[Bisection]:
    """Yield `max_count` bisections of a graph without self-loops, by decreasing eigenvalue magnitude."""
    ordered = build_degree_ordered_adjacency(graph)
    adjacency, ranks = build_adjacency(ordered, graph.num_nodes, directed=False), ordered.ranks
    vectors = _estimate_eigenvectors(adjacency, max_count + 1, rng)
    blocks = np.zeros(graph.num_nodes, np.int32)
    for index in range(max_count):
        sides = _bisect_blocks(vectors[:, (index + 1) % vectors.shape[1]], blocks, adjacency.degrees)
        bisection = _run_stochastic_em(adjacency, blocks, sides, min(2**index, MAX_BLOCKS), rng)
        yield bisection._replace(sides=bisection.sides[ranks])
        blocks = (2 * blocks + bisection.sides) % MAX_BLOCKS


def _estimate_eigenvectors(adjacency: Adjacency, count: int, rng: np.random.Generator) -> Floats:
    """Run subspace iteration on the regularized normalized adjacency. Vector 0 is the trivial one."""
    degrees = adjacency.degrees
    # Regularization by the mean degree suppresses eigenvectors that are localized on pendant trees.
    scale = ((degrees + degrees.mean()) ** -0.5).astype(np.float32)[:, None]
    vectors = rng.standard_normal((len(degrees), min(count + 3, len(degrees))), np.float32)
    vectors[:, 0] = degrees * scale[:, 0]
    for _ in range(ORTHOGONALIZATION_COUNT):
        iterate = multiply_normalized(adjacency, scale, vectors, PRODUCTS_PER_ORTHOGONALIZATION)
        vectors = qr(iterate.astype(float, order="F"), overwrite_a=True, mode="economic")[0]
    values, rotation = np.linalg.eigh(vectors.T @ multiply_normalized(adjacency, scale, vectors, 1))
    order = [len(values) - 1, *np.argsort(-np.abs(values[:-1]), kind="stable")]
    eigenvectors: Floats = scale * (vectors @ rotation[:, order[:count]])
    return eigenvectors


def multiply_normalized(adjacency: Adjacency, scale: Floats, vectors: Floats, power: int) -> Floats:
    """Return `(S A S)**power @ vectors` in float32, where S is the diagonal matrix of the column `scale`."""
    width = vectors.shape[1]
    terms, products = np.zeros((2, len(vectors), -(-width // LANES) * LANES), np.float32)
    np.multiply(scale, vectors, out=terms[:, :width])
    for remaining in range(power, 0, -1):
        _sum_neighbor_rows(adjacency, terms, scale[:, 0] ** min(remaining, 2), products)
        terms, products = products, terms
    return np.asarray(terms[:, :width])


@hot_kernel
def _sum_neighbor_rows(adjacency: Adjacency, terms: Floats, factors: Floats, sums: Floats) -> None:
    """Set each row of `sums` to its factor times the sum of its neighbors' rows of `terms`."""
    (offsets, neighbors), width = adjacency, terms.shape[1]
    last_arc = np.uint64(len(neighbors) - 1)
    for node in range(len(factors)):
        for column in range(width):
            sums[node, column] = 0
        for arc in get_arcs(offsets, node):
            later_row = width * neighbors[min(arc + np.uint64(_PREFETCH_DISTANCE), last_arc)]
            for lane in range(0, width, LANES):
                prefetch(terms, later_row + lane)
                add_lanes(sums, node * width + lane, terms, neighbors[arc] * width + lane)
        for column in range(width):
            sums[node, column] *= factors[node]


def _bisect_blocks(scores: Floats, blocks: Integers, degrees: Integers) -> Integers:
    """Split each block at its degree-weighted median score, which decorrelates the result from `blocks`."""
    order = np.lexsort((scores, blocks))
    volumes = np.bincount(blocks, degrees)
    midpoints = volumes.cumsum() - volumes / 2
    sides = np.empty(len(blocks), np.int32)
    sides[order] = degrees[order].cumsum() - degrees[order] / 2 > midpoints[blocks[order]]
    return sides


def _run_stochastic_em(
    adjacency: Adjacency, blocks: Integers, sides: Integers, block_count: int, rng: np.random.Generator
) -> Bisection:
    degrees, posterior = adjacency.degrees, np.empty(len(sides))
    for sweep in range(EM_SWEEPS + 1):
        cell_counts = np.zeros((2 * block_count, 2 * block_count), np.int64)
        _count_cell_arcs(adjacency, (2 * blocks + sides).astype(np.uint16), cell_counts)
        arc_counts = cell_counts.reshape(block_count, 2, block_count, 2).astype(float)
        volumes, block_arcs = arc_counts.sum(axis=(2, 3)), arc_counts.sum(axis=(1, 3))
        block_volumes = np.maximum(volumes.sum(axis=1), 1)
        coupling = block_arcs / np.outer(block_volumes, block_volumes)
        observed, expected = arc_counts.sum(axis=(0, 2)) + 0.5, volumes.T @ coupling @ volumes + 0.5
        affinity, prior = np.maximum(observed / expected, MIN_AFFINITY), (sides.sum() + 1) / (len(sides) + 2)
        if sweep < EM_SWEEPS:
            field, counter = volumes.T @ coupling, int(rng.integers(2**62))
            prior_log_odds = math.log(prior / (1 - prior))
            _sample_sides(
                adjacency, blocks, sides, affinity, coupling, field, prior_log_odds, counter, posterior
            )
    divergences = -(
        posterior * math.log(prior)
        + (1 - posterior) * math.log1p(-prior)
        + entr(posterior)
        + entr(1 - posterior)
    )
    gain = rel_entr(observed, expected).sum() / 2 - divergences.sum()
    share = (degrees[sides == 0].sum() + 1) / (degrees.sum() + 2)
    shares = np.array([share, 1 - share])
    return Bisection(sides, shares, _normalize_affinity(affinity, shares), gain)


def _normalize_affinity(affinity: Floats, shares: Floats) -> Floats:
    """Apply symmetric Sinkhorn scaling, so that both sides have a mean affinity of 1."""
    scale = np.ones(2)
    for _ in range(100):
        scale = np.sqrt(scale / (affinity @ (scale * shares)))
    return affinity * np.outer(scale, scale)


@kernel
def _count_cell_arcs(adjacency: Adjacency, cells: Integers, counts: Integers) -> None:
    for node in range(len(cells)):
        for arc in get_arcs(adjacency.offsets, node):
            counts[cells[node], cells[adjacency.neighbors[arc]]] += 1


@kernel
def _sample_sides(
    adjacency: Adjacency,
    blocks: Integers,
    sides: Integers,
    affinity: Floats,
    coupling: Floats,
    field: Floats,
    prior_log_odds: float,
    counter: int,
    posterior: Floats,
) -> None:
    """Run one Gibbs sweep. `field[side, block]` is the expected arc count to `side`, per unit of degree."""
    log_ratio_0 = math.log(affinity[1, 0] / affinity[0, 0])
    log_ratio_1 = math.log(affinity[1, 1] / affinity[0, 1])
    for node in range(len(blocks)):
        block, degree, side_1_count = blocks[node], adjacency.offsets[node + 1] - adjacency.offsets[node], 0
        for index in get_arcs(adjacency.offsets, node):
            side_1_count += sides[adjacency.neighbors[index]]
        log_odds = prior_log_odds + (degree - side_1_count) * log_ratio_0 + side_1_count * log_ratio_1
        for side in range(2):
            self_field = degree * coupling[block, block] * (side == sides[node])
            log_odds -= degree * (affinity[1, side] - affinity[0, side]) * (field[side, block] - self_field)
        posterior[node] = 1 / (1 + math.exp(-log_odds))
        change = int(sample_uniform(counter + node) < posterior[node]) - sides[node]
        if change:
            sides[node] += change
            for other_block in range(len(coupling)):
                field[0, other_block] -= change * degree * coupling[block, other_block]
                field[1, other_block] += change * degree * coupling[block, other_block]
