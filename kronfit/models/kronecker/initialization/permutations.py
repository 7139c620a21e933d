"""Initial states of a chain. An assignment is an inverse permutation: the node at each Kronecker index."""

import numpy as np
from numpy.typing import NDArray

from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import kernel, popcount
from kronfit.models.kronecker.initiator import compute_index_degrees
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.mcmc.adjacency import Adjacency, split_sides

MIN_HUB_DEGREE, MAX_HUB_COUNT = 30, 256
PROBED_CHANGES = 10  # A node probes all subsets of this many digit changes before it is assigned by degree.


def assign_by_degree(
    adjacency: Adjacency, layout: Layout, theta: Floats, rng: np.random.Generator
) -> Integers:
    """Assign the nodes to the Kronecker indices in order of degree, with ties in random order."""
    indices, observed_fraction = (
        np.empty(len(adjacency.nodes), np.int64),
        layout.compute_observed_probability(1),
    )
    for nodes, rates in zip(
        adjacency.list_side_nodes(layout), compute_index_degrees(theta, layout), strict=True
    ):
        ranked_indices = np.argsort(-rates * (1 + 1e-6 * rng.random(len(rates))))
        ranks: Integers = np.arange(len(nodes))
        if layout.unobserved_count:
            degrees = np.add(*adjacency.compute_degrees())
            ranks = _select_observed_ranks(
                degrees, rates[ranked_indices] * observed_fraction, observed_fraction
            )
        indices[nodes] = ranked_indices[ranks]
    return assign_to_indices(adjacency, layout, indices)


def _select_observed_ranks(degrees: Integers, rates: Floats, observed_fraction: float) -> Integers:
    """Return increasing positions in the descending `rates`, one for each of the descending `degrees`.

    They are evenly spaced, except that a hub gets the nearest rate: a chain rarely moves a hub.
    """
    order = np.arange(len(degrees))
    ranks = (order / observed_fraction).astype(int)
    hub_degrees = degrees[: min(np.count_nonzero(degrees >= MIN_HUB_DEGREE), MAX_HUB_COUNT)]
    keys = -np.log(rates).round(4)
    distinct_keys, starts, counts = np.unique(keys, return_index=True, return_counts=True)
    nearest = np.abs(np.log(hub_degrees)[:, None] + distinct_keys[:MAX_HUB_COUNT]).argmin(axis=1)
    for group in np.unique(nearest):
        members = np.flatnonzero(nearest == group)
        ranks[members] = starts[group] + np.arange(len(members)) * counts[group] // len(members)
    return np.minimum(np.maximum.accumulate(ranks - order), len(rates) - len(degrees)) + order


def assign_to_indices(adjacency: Adjacency, layout: Layout, indices: Integers) -> Integers:
    """Assign each node to its entry of `indices` within its side, and the sentinel to all other indices."""
    assignment = np.full(layout.index_count, len(adjacency.nodes), np.uint32)
    for side, nodes in zip(split_sides(assignment, layout), adjacency.list_side_nodes(layout), strict=True):
        side[indices[nodes]] = nodes
    return assignment


def estimate_bit_means(adjacency: Adjacency, layout: Layout) -> Floats:
    """Return each node's fraction of set bits, if nodes of higher degree have fewer."""
    bit_means = np.empty(len(adjacency.nodes))
    ranked_means = np.sort(np.bitwise_count(np.arange(2**layout.levels))) / layout.levels
    for nodes in adjacency.list_side_nodes(layout):
        bit_means[nodes] = ranked_means[: len(nodes)]
    return bit_means


def assign_by_beliefs(log_odds: Floats, default_assignment: Integers, layout: Layout) -> Integers:
    """Assign each node in turn to its most probable unassigned index.

    `log_odds` is that of each nonzero digit against 0, by level, digit and node. The nodes that find none get
    the remaining indices in the order of `default_assignment`.
    """
    sentinel = log_odds.shape[2]
    assignment = np.full(layout.index_count, sentinel, np.uint32)
    for side, default in zip(
        split_sides(assignment, layout), split_sides(default_assignment, layout), strict=True
    ):
        nodes = np.sort(default[default < sentinel])
        remaining_nodes = nodes[~_probe_indices(log_odds, nodes, side)]
        unassigned = np.flatnonzero(side == sentinel)
        unassigned = unassigned[np.argsort(default[unassigned], kind="stable")]
        side[unassigned[: len(remaining_nodes)]] = remaining_nodes
    return assignment


@kernel
def _probe_indices(log_odds: Floats, nodes: Integers, assignment: Integers) -> NDArray[np.bool_]:
    """Probe from each node's most probable index, in Gray code over the least costly changes of a digit."""
    levels, nonzero_count, sentinel = log_odds.shape
    is_assigned, change_count = np.zeros(len(nodes), np.bool_), levels * nonzero_count
    costs, changes = np.empty(change_count, np.float32), np.empty((change_count, 2), np.int64)
    applied_counts = np.empty(levels, np.int64)
    for rank in range(len(nodes)):
        node, index, stride, count = nodes[rank], 0, 1, 0
        for level in range(levels):
            best_digit, best = 0, np.float32(0)
            for digit in range(nonzero_count):
                if log_odds[level, digit, node] > best:
                    best_digit, best = digit + 1, log_odds[level, digit, node]
            for other in range(nonzero_count):  # Insertion sort of the changes by cost.
                digit, position = other + (other >= best_digit), count
                cost = best - log_odds[level, digit - 1, node] if digit else best
                while position and costs[position - 1] > cost:
                    costs[position] = costs[position - 1]
                    changes[position, 0], changes[position, 1] = (
                        changes[position - 1, 0],
                        changes[position - 1, 1],
                    )
                    position -= 1
                costs[position], changes[position, 0] = cost, level
                changes[position, 1], count = (digit - best_digit) * stride, count + 1
            index, stride, applied_counts[level] = (
                index + best_digit * stride,
                stride * (nonzero_count + 1),
                0,
            )
        conflict_count = 0  # The number of pairs of applied changes that have the same level.
        for probe in range(1, 1 << min(PROBED_CHANGES, change_count)):
            if not conflict_count and assignment[index] == sentinel:
                assignment[index], is_assigned[rank] = node, True
                break
            change = popcount((probe & -probe) - 1)
            sign, level = 1 - 2 * (probe >> change + 1 & 1), changes[change, 0]
            conflict_count += sign * (applied_counts[level] - (sign < 0))
            applied_counts[level] += sign
            index += sign * changes[change, 1]
    return is_assigned
