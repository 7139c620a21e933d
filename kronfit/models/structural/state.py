"""The data structures of the insertion kernel. Records keep the fields of one entity in one cache line."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kronfit.graph import Floats, Integers
from kronfit.models.structural.stubs import StubRanges, create_bitset

type Records = NDArray[Any]

# The largest Kolmogorov-Smirnov distance that changes to the planned degrees may add, in each direction.
DEGREE_TOLERANCE = 0.007
BIPARTITE_DEGREE_TOLERANCE = 0.002  # Calibration makes up for the 4-cycles that this costs.

NODE = np.dtype(
    [
        ("free_stubs", np.int32),
        ("spare_capacity", np.int32),  # By how much the degree may still exceed its planned value.
        ("shell_need", np.int32),  # Forward edges from its own shell that it needs for its core number.
        ("core_number", np.int32),
        ("back_degree", np.int32),
        ("degree", np.int32),
        ("block", np.int32),
        ("class_index", np.int32),
        ("cell", np.int32),
        ("shell", np.int32),  # Twice the index of its (core number, block), plus its side.
        ("list_offset", np.int64),  # Of its neighbor list, which starts with the back neighbors.
        ("list_length", np.int32),
        ("position", np.float32),
        ("link_share", np.float32),
        ("triangle_weight", np.float32),
        ("is_clique_member", np.int32),
    ],
    align=True,
)
CELL = np.dtype(
    [
        ("free_stubs", np.int64),  # Of inserted nodes that the current node has not selected.
        ("stub_budget", np.float64),  # Stubs that are not reserved for lower core octaves.
        ("node_count", np.int64),
        ("remaining_nodes", np.int64),
        ("back_edge_count", np.int64),
        ("remaining_back_edges", np.int64),
        ("external_sources", np.int64),  # The remaining quota of edges to other blocks.
        ("external_targets", np.int64),
        ("external_share", np.float64),
        ("external_deficit", np.float64),
        ("target_start", np.int64),  # Its range of `Layout.target_classes`.
        ("target_end", np.int64),
    ]
)
CLASS = np.dtype(
    [
        ("core_octave", np.int64),
        ("role", np.int64),
        ("side", np.int64),
        ("degree_bin", np.int64),
        ("mean_triangle_weight", np.float64),  # What one of its triangles adds to the sum of clustering.
        ("clustering_priority", np.float64),  # In [0, 1]: the weight of that sum against the triangle count.
        ("triangle_deficit", np.float64),
        ("clustering_deficit", np.float64),  # In units of `mean_triangle_weight`.
        ("max_surplus", np.float64),  # Of triangles. Beyond it, clique members are inserted like others.
        ("inverse_external_targets", np.float64),
    ]
)
BLOCK = np.dtype(
    [
        ("group", np.int64),  # The blocks of a group form one component, unless the group is a pool.
        ("is_pool", np.int64),
        ("is_thinned", np.int64),  # Whether its external quota is so reduced that it is strict.
        ("locality", np.float64),  # The ring offset of a sampled neighbor is u**locality / 2 for uniform u.
        ("external_sources", np.int64),
    ]
)
SHELL = np.dtype([("need", np.float64), ("remaining_back_edges", np.float64), ("needy_nodes", np.int64)])


class Tables(NamedTuple):
    """The initial values, in a layout, or the current ones, in a state."""

    nodes: Records  # In insertion order.
    cells: Records  # At `block * class_count + class_index`.
    classes: Records
    blocks: Records
    shells: Records
    internal_quotas: Integers  # By source cell and target class.
    external_class_quotas: Integers  # By source class and target class.
    external_block_quotas: Integers  # By source block and target block.


class Layout(NamedTuple):
    """The immutable input of the kernel, which all tiles of one size share."""

    tables: Tables
    target_classes: Integers  # The classes for which each cell has an internal quota.
    stub_budgets: Floats  # By source core octave and target cell.
    arc_bounds: Floats  # Each block's ring has an arc for each other block, in proportion to their edges.
    cell_stubs: StubRanges  # A stub for each forward edge, grouped by cell.
    shell_stubs: StubRanges  # One stub for each node, grouped by shell.
    is_bipartite: bool
    copy_probability: float


class Candidates(NamedTuple):
    """The nodes near the current node's selected neighbors. Each has a slot, from 1."""

    slots: Integers  # By node; 0 if it is no candidate.
    nodes: Integers
    common_counts: Integers  # A lower bound on the selected nodes that it is adjacent to.
    keys: Integers  # Break ties between equal counts, and hold the slot.
    back_terms: Integers  # The sum of `own_terms` over the selected nodes that have it as a back neighbor.
    own_terms: Integers  # Of a selected node: a count of 1 and its triangle weight, packed.


class State(NamedTuple):
    tables: Tables
    candidates: Candidates
    neighbor_lists: Integers
    is_selected: Integers
    free_cell_stubs: Integers
    needy_shell_stubs: Integers
    # By side and cell, in fixed point: its share of its class's external quota, or 0 without a free stub.
    external_shares: Integers
    degree_errors: Integers  # By d and side: the change in the number of nodes of degree at least d.
    degree_tolerances: Floats  # By side: the limit on those errors.
    cumulative_weights: Floats  # A buffer for sampling a class.
    rng: Integers


def create_state(layout: Layout, seed: int) -> State:
    nodes = layout.tables.nodes
    capacities = nodes["degree"].astype(np.int64) + nodes["spare_capacity"]
    tolerance = BIPARTITE_DEGREE_TOLERANCE if layout.is_bipartite else DEGREE_TOLERANCE
    dtypes: tuple[Any, ...] = np.uint32, np.uint32, np.int32, np.int32, np.int64, np.int64
    return State(
        # Copying bytes is several times faster than copying records.
        Tables(*(table.view(np.uint8).copy().view(table.dtype) for table in layout.tables)),
        Candidates(*(np.zeros(len(nodes) + 2, dtype) for dtype in dtypes)),
        np.empty(capacities.sum(), np.uint32),
        np.zeros(len(nodes), np.uint8),
        create_bitset(layout.cell_stubs),
        create_bitset(layout.shell_stubs),
        np.zeros((2, len(layout.tables.cells)), np.int32),
        np.zeros((capacities.max() + 2, 2), np.int64),
        tolerance * np.bincount(nodes["shell"] & 1, minlength=2),
        np.zeros(len(layout.tables.classes)),
        np.array([seed], np.uint64),
    )
