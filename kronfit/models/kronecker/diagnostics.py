"""Diagnostics on how well a fitted initiator is determined, and how well it describes the graph."""

import math
from collections.abc import Iterator

import numpy as np

from kronfit.diagnostics import Diagnostic
from kronfit.graph import Floats
from kronfit.models.kronecker.expected_counts import compute_log_error, get_count_label
from kronfit.models.kronecker.initiator import (
    MAX_ENTRY,
    MIN_ENTRY,
    compute_expected_edges,
    compute_signal_to_noise,
    find_bounded_entries,
)
from kronfit.models.kronecker.layout import Layout
from kronfit.models.kronecker.moments import COUPLING_SHIFT, is_coupling_undetermined
from kronfit.models.kronecker.result import KroneckerResult

MAX_ENTRY_ERROR = 0.01
MISMATCH_LOG_ERROR = 0.4  # A factor of 1.5, beyond three standard deviations of a Poisson count.


def diagnose_result(result: KroneckerResult, layout: Layout, match_edges: bool) -> Iterator[Diagnostic]:
    node_count = result.num_nodes + result.missing_nodes
    if node_count <= 0.6 * layout.index_count:
        yield Diagnostic.info(
            "padded_with_isolated_nodes",
            f"The {node_count:,} nodes leave {1 - node_count / layout.index_count:.0%} of the "
            f"{layout.index_count:,} Kronecker indices unassigned. The model treats those as isolated nodes.",
        )
    if entries := [
        f"theta[{row}, {column}]" for row, column in np.argwhere(find_bounded_entries(result.theta))
    ]:
        yield Diagnostic.info(
            "entry_at_bound",
            f"At a bound of the range {MIN_ENTRY} to {MAX_ENTRY}: {', '.join(entries)}. The error of such an "
            "entry is one-sided.",
        )
    if match_edges and not result.missing_nodes and abs(result.expected_edges / result.num_edges - 1) > 0.01:
        yield Diagnostic.warning(
            "edge_count_unreachable",
            f"No initiator within the bounds expects {result.num_edges:,} edges. "
            f"The closest expects {result.expected_edges:,.0f}.",
        )
    mismatched_count = _find_mismatched_count(result)
    if result.num_nodes < 100 or result.num_edges < 1000:
        message = "The graph is too small to determine theta precisely. `bootstrap=20` estimates the error."
        yield Diagnostic.warning("small_graph", message)
    elif mismatched_count is None and _is_weakly_identified(result.theta, layout):
        yield Diagnostic.warning(
            "weakly_identified",
            "The degrees vary too little to determine theta precisely. `bootstrap=20` estimates the error.",
        )
    elif (
        mismatched_count is None
        and result.method == "moments"
        and is_coupling_undetermined(result.theta, layout)
    ):
        yield Diagnostic.warning(
            "weakly_identified",
            f"An initiator {COUPLING_SHIFT} from theta expects nearly the same subgraph counts. "
            '`method="mle"` is more precise, and `bootstrap=20` estimates the error.',
        )
    if mismatched_count is not None:
        count, label = result.counts[mismatched_count], get_count_label(mismatched_count, result.directed)
        yield Diagnostic.warning(
            "model_mismatch",
            f"The graph has {count.observed:,.0f} {label}, and this Kronecker model expects "
            f'{count.expected:,.0f}. For graphs that resemble the input, use `model="structural"`.',
        )


def _find_mismatched_count(result: KroneckerResult) -> str | None:
    """Return the name of the subgraph count that theta misses by the widest margin, if it misses any."""
    if result.missing_nodes and (result.family_misfit or 0) < MISMATCH_LOG_ERROR:
        return None  # The counts depend too much on which hubs are missing to be compared with their means.
    margins = {
        name: compute_log_error(count.observed, count.expected)
        - 3 / math.sqrt(max(count.observed, count.expected, 1))
        for name, count in result.counts.items()
    }
    name = max(margins, key=margins.__getitem__)
    return name if margins[name] > MISMATCH_LOG_ERROR else None


def _is_weakly_identified(theta: Floats, layout: Layout) -> bool:
    """Return whether the degrees are nearly equal, and leave the coupling or the row sums imprecise."""
    marginals = [theta.sum(axis=0), theta.sum(axis=1)]
    skew = np.ptp(marginals)
    if skew >= 0.15 * np.mean(marginals):
        return False
    # The overdispersion of the degrees is proportional to skew^2, and has standard error sqrt(2 / nodes).
    mean_degree = 2 * compute_expected_edges(theta, layout) / layout.index_count
    squared_error = theta.sum() ** 2 * math.sqrt(2 / layout.index_count) / (layout.levels * mean_degree)
    entry_error = (math.sqrt(skew**2 + 2 * squared_error) - skew) / 2
    return entry_error > MAX_ENTRY_ERROR or compute_signal_to_noise(theta, layout) < 1
