"""Validation, ordering, scaling and Kronecker powers of initiator matrices."""

import functools
import itertools
import numbers
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kronfit.errors import KronfitError, LimitError
from kronfit.graph import Floats, Integers
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.options import parse_matrix

MAX_DENSE_NODES = 2**13
MIN_ENTRY, MAX_ENTRY = 0.001, 0.999  # The bounds of a fitted entry of theta.
COUPLING_DIRECTION = np.array([[1.0, -1], [-1, 1]])  # It preserves the row and column sums of a 2x2 theta.


def as_initiator(theta: ArrayLike, directed: bool = True, name: str = "theta") -> Floats:
    """Return a validated copy of `theta`, which may be text, as a square matrix of probabilities."""
    rows = parse_matrix(theta) if isinstance(theta, str) else theta
    try:
        matrix = np.array(rows, dtype=float, order="C")
    except TypeError, ValueError:
        raise KronfitError(f"`{name}` must be a square matrix of numbers.") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise KronfitError(f"`{name}` must be a square matrix, 2x2 or larger, not of shape {matrix.shape}.")
    invalid = matrix[~((matrix >= 0) & (matrix <= 1))]
    if invalid.size:
        raise KronfitError(f"The entries of `{name}` must be probabilities from 0 to 1, not {invalid[0]:g}.")
    if directed:
        return matrix
    if not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        raise KronfitError(f"An undirected graph requires a symmetric `{name}`.")
    return np.array((matrix + matrix.T) / 2)


def validate_levels(levels: int, size: int, max_nodes: int) -> int:
    """Return `levels` if it is a positive integer and `size**levels` is at most `max_nodes`."""
    if not isinstance(levels, numbers.Integral) or levels < 1:
        raise KronfitError(f"`levels` must be a positive integer, not {levels!r}.")
    if levels > max_nodes.bit_length() or size ** int(levels) > max_nodes:
        raise LimitError(f"`levels={levels}` gives {size}^{levels} nodes, above the limit of {max_nodes:,}.")
    return int(levels)


def compute_min_levels(num_nodes: int, size: int) -> int:
    """Return the smallest positive k with `size**k >= num_nodes`."""
    levels = 1
    while size**levels < num_nodes:
        levels += 1
    return levels


def validate_capacity(levels: int, size: int, num_nodes: int) -> None:
    """Raise a `KronfitError` if `size**levels` is less than `num_nodes`."""
    if size**levels < num_nodes:
        raise KronfitError(
            f"`levels={levels}` gives {size**levels:,} Kronecker indices, too few for {num_nodes:,} nodes. "
            f"Use at least `levels={compute_min_levels(num_nodes, size)}`."
        )


def find_bounded_entries(theta: Floats) -> NDArray[np.bool_]:
    """Return which entries are at a bound, up to the noise of an average over sweeps."""
    return np.array((theta < MIN_ENTRY + 0.0005) | (theta > MAX_ENTRY - 0.0005))


def compute_expected_edges(theta: Floats, layout: Layout) -> float:
    """Return the expected number of edges between observed nodes."""
    loop_count = float(np.trace(theta)) ** layout.levels
    extra_factor = float(theta[layout.extra_entries].sum()) ** layout.extra_levels
    cell_sum = float(theta.sum()) ** (layout.levels - layout.extra_levels) * extra_factor
    if layout.is_bipartite:
        return cell_sum
    pair_count = (cell_sum - loop_count) / (1 if layout.directed else 2)
    observed_loops = layout.self_loops * loop_count * layout.compute_observed_probability(1)
    return pair_count * layout.compute_observed_probability(2) + observed_loops


def scale_to_edges(theta: Floats, layout: Layout, edge_count: float) -> Floats:
    """Return `theta` scaled so that it expects `edge_count` edges, or as near as the bounds allow."""
    theta = np.clip(theta if layout.directed else (theta + theta.T) / 2, MIN_ENTRY, MAX_ENTRY)
    for _ in range(200):
        ratio = edge_count / compute_expected_edges(theta, layout)
        scaled = np.clip(theta * ratio ** (1 / layout.levels), MIN_ENTRY, MAX_ENTRY)
        if abs(ratio - 1) < 1e-6 or (scaled == theta).all():
            break
        theta = scaled
    return theta


def compute_signal_to_noise(theta: Floats, layout: Layout) -> float:
    """Return the squared second singular value of one level, times the mean excess degree.

    Above 1, the Kesten-Stigum threshold, the digits of the nodes' Kronecker indices are detectable.
    """
    row_sums, column_sums, total = theta.sum(axis=1), theta.sum(axis=0), theta.sum()
    signal = np.linalg.svd(theta / np.sqrt(np.outer(row_sums, column_sums)), compute_uv=False)[1]
    forward = row_sums @ column_sums / total
    reverse = np.sqrt((row_sums @ row_sums) * (column_sums @ column_sums)) / total
    if layout.is_bipartite:  # A walk alternates between the sides.
        extra_factor = np.linalg.norm(theta[layout.extra_entries]) ** layout.extra_levels
        return float(signal**2 * reverse ** (layout.levels - layout.extra_levels) * extra_factor)
    excess_degree = forward**layout.levels + layout.directed * reverse**layout.levels
    return float(signal**2 * excess_degree * layout.compute_observed_probability(1))


class DigitOrder(NamedTuple):
    """An order of the rows and of the columns of theta. The two are equal unless the model is bipartite."""

    rows: Integers
    columns: Integers


def compute_canonical_order(theta: Floats, layout: Layout) -> DigitOrder:
    """Return the digits by descending row sum plus column sum, or by each sum alone if bipartite."""
    row_sums, column_sums = theta.sum(axis=1), theta.sum(axis=0)
    if not layout.is_bipartite:
        row_sums = column_sums = row_sums + column_sums
    elif layout.extra_levels:  # Digit 0 of the smaller side is distinguished by the extra levels.
        (row_sums if layout.row_levels < layout.column_levels else column_sums)[0] = np.inf
    return DigitOrder(np.argsort(-row_sums, kind="stable"), np.argsort(-column_sums, kind="stable"))


def reorder_initiator(theta: Floats, order: DigitOrder) -> Floats:
    """Return an initiator, or a stack of them, with rows and columns in `order`."""
    return np.ascontiguousarray(theta[..., order.rows, :][..., order.columns])


def reorder_indices(digits: Integers, levels: int) -> Integers:
    """Return the new value of each Kronecker index after the digits are put in the order `digits`."""
    positions, indices = np.argsort(digits), np.zeros(1, int)
    for _ in range(levels):
        indices = np.add.outer(indices * len(digits), positions).ravel()
    return indices


@functools.cache
def _list_equivalent_orders(layout: Layout) -> DigitOrder:
    """Return the orders that leave the model unchanged, as two arrays with one row per order."""
    rows = columns = np.array(list(itertools.permutations(range(layout.size))))
    if layout.is_bipartite:
        rows = rows[rows[:, 0] == 0] if layout.row_levels < layout.levels else rows
        columns = columns[columns[:, 0] == 0] if layout.column_levels < layout.levels else columns
        return DigitOrder(np.repeat(rows, len(columns), axis=0), np.tile(columns, (len(rows), 1)))
    return DigitOrder(rows, columns)


def find_closest_order(theta: Floats, reference: Floats, layout: Layout | None = None) -> DigitOrder:
    """Return the equivalent order that minimizes the largest difference of `theta` from `reference`."""
    rows, columns = _list_equivalent_orders(layout or Layout(len(theta), 1, True, True))
    best = np.abs(theta[rows[:, :, None], columns[:, None]] - reference).max(axis=(1, 2)).argmin()
    return DigitOrder(rows[best], columns[best])


def align_initiator(theta: Floats, reference: Floats, layout: Layout | None = None) -> Floats:
    """Return the equivalent initiator that is closest to `reference`."""
    return reorder_initiator(theta, find_closest_order(theta, reference, layout))


def align_trace(thetas: Floats, reference: Floats, layout: Layout) -> Floats:
    """Return a chain's initiators, aligned to `reference`."""
    if layout.size > 2 and len(thetas):
        return reorder_initiator(thetas, find_closest_order(thetas[-1], reference, layout))
    # A 2x2 chain on a small graph can switch labels, so each sweep is aligned separately.
    rows, columns = _list_equivalent_orders(layout)
    candidates = thetas[:, rows[:, :, None], columns[:, None]]
    return candidates[np.arange(len(thetas)), np.abs(candidates - reference).max(axis=(2, 3)).argmin(axis=1)]


def compute_distance(theta: Floats, reference: Floats, layout: Layout | None = None) -> float:
    """Return the largest difference of an entry, after alignment."""
    return float(np.abs(align_initiator(theta, reference, layout) - reference).max())


def compute_index_degrees(theta: Floats, layout: Layout) -> list[Floats]:
    """Return the expected degree of each Kronecker index, for each of `layout.side_levels`."""
    shared_levels, extra = layout.levels - layout.extra_levels, theta[layout.extra_entries]
    degrees = []
    for axis, levels in ((1, layout.side_levels[0]), (0, layout.side_levels[-1])):
        extra_factor = extra if levels == layout.levels else extra.sum(keepdims=True)
        factors = [extra_factor] * layout.extra_levels + [theta.sum(axis)] * shared_levels
        degrees.append(np.ravel(functools.reduce(np.multiply.outer, factors)))
    return degrees if layout.is_bipartite else [(degrees[0] + degrees[1]) / (1 if layout.directed else 2)]


def kronecker_power(theta: ArrayLike, levels: int) -> Floats:
    """Return the dense matrix of edge probabilities.

    Parameters
    ----------
    theta : array_like or str
        The initiator.
    levels : int
        The Kronecker power. The matrix may have at most 8,192 rows.

    Returns
    -------
    numpy.ndarray
        The square matrix with ``len(theta) ** levels`` rows.
    """
    matrix = as_initiator(theta)
    return functools.reduce(np.kron, [matrix] * validate_levels(levels, len(matrix), MAX_DENSE_NODES))
