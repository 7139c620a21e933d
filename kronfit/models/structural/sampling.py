"""Sampling of a neighbor by the quotas and by ring distance, without regard to triangles.

Functions that return a class, a cell or a node return -1 if there is none.
"""

import math
from typing import Any

import numpy as np

from kronfit.graph import Floats, Integers
from kronfit.kernels.jit import hot_kernel, inline_kernel
from kronfit.kernels.random import sample_next_integer, sample_next_uniform
from kronfit.models.structural.state import Layout, Records, State
from kronfit.models.structural.stubs import find_nearest_stub, get_stub_at

_SHELL_NEED_FACTOR = 1.5
_MAX_ATTEMPTS = 8
_BASE_QUOTA = 0.01  # Added to each quota between classes, so that an exhausted one remains possible.
_SHARE_UNIT = 2**24


@inline_kernel
def can_exceed_degree(state: State, node: int) -> bool:
    record = state.tables.nodes[node]
    side = record.shell & 1
    return bool(
        record.spare_capacity > 0
        and state.degree_errors[record.degree + 1, side] + 1 <= state.degree_tolerances[side]
    )


@hot_kernel
def _sample_index(cumulative_weights: Floats, count: int, rng: Integers) -> int:
    if not count or cumulative_weights[count - 1] <= 0:
        return -1
    threshold, index = sample_next_uniform(rng) * cumulative_weights[count - 1], 0
    while index < count - 1 and cumulative_weights[index] <= threshold:
        index += 1
    return index


@hot_kernel
def _find_arc(arc_bounds: Floats, block: int, position: float) -> int:
    """Return the block whose arc contains `position` on the ring of `block`."""
    low, high = 0, len(arc_bounds) - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if arc_bounds[block, middle] <= position:
            low = middle
        else:
            high = middle - 1
    return low


@inline_kernel
def update_external_share(state: State, record: Any) -> None:
    """Recompute the share of the cell of the node `record`, after its free stubs or its quota changed."""
    cell, target_class = state.tables.cells[record.cell], state.tables.classes[record.class_index]
    share = max(cell.external_targets, 0) * (cell.free_stubs > 0) * target_class.inverse_external_targets
    state.external_shares[target_class.side, record.cell] = math.ceil(share * _SHARE_UNIT)


@inline_kernel
def _sample_external_cell(layout: Layout, state: State, source: Any, position: float) -> int:
    """Return a cell of the block with a remaining quota whose arc is nearest to `position`."""
    tables, shares = state.tables, state.external_shares[(source.shell & 1) ^ layout.is_bipartite]
    quotas = tables.external_class_quotas[source.class_index]
    block_count, class_count = len(tables.blocks), len(tables.classes)
    first_block = _find_arc(layout.arc_bounds, source.block, position)
    for step in range(block_count):
        block = first_block + ((step + 1) >> 1 if step & 1 else -(step >> 1))
        block += block_count * (block < 0) - block_count * (block >= block_count)
        if tables.external_block_quotas[source.block, block] <= 0:
            continue
        first_cell, quota_sum, share_sum = np.uint64(block * class_count), 0, 0
        for class_index in range(np.uint64(class_count)):  # Integer sums compile to vector instructions.
            share = np.int64(shares[first_cell + class_index])
            quota_sum += int(share * np.int64(max(quotas[class_index], np.int32(0))))
            share_sum += int(share)
        if share_sum:
            remainder = sample_next_uniform(state.rng) * (quota_sum + _BASE_QUOTA * share_sum)
            cell = -1
            for class_index in range(np.uint64(class_count)):
                share = shares[first_cell + class_index]
                cell = block * class_count + int(np.int64(class_index)) if share else cell
                remainder -= share * (max(quotas[class_index], 0) + _BASE_QUOTA)
                if remainder < 0:
                    break
            return cell
    return -1


@inline_kernel
def _sample_internal_cell(layout: Layout, state: State, source: Any, needs_free_stub: bool) -> int:
    """Sample by the internal quotas, among the cells with a free stub or else the fully inserted ones."""
    tables, first_cell = state.tables, source.cell - source.class_index
    start, end, total = tables.cells[source.cell].target_start, tables.cells[source.cell].target_end, 0
    for index in range(start, end):
        class_index = layout.target_classes[index]
        cell = tables.cells[first_cell + class_index]
        is_available = cell.free_stubs > 0 if needs_free_stub else cell.remaining_nodes == 0
        total += is_available * max(tables.internal_quotas[source.cell, class_index], 0)
        state.cumulative_weights[index - start] = total
    index = _sample_index(state.cumulative_weights, end - start, state.rng)
    return -1 if index < 0 else int(first_cell + layout.target_classes[start + index])


@hot_kernel
def _sample_free_cell(
    cells: Records,
    classes: Records,
    block: int,
    side: int,
    base_weight: float,
    weights: Floats,
    rng: Integers,
) -> int:
    """Sample a cell of `block` with a free stub, by its budget plus `base_weight`."""
    total = 0.0
    for class_index in range(len(classes)):
        cell = cells[block * len(classes) + class_index]
        if cell.free_stubs > 0 and classes[class_index].side == side:
            total += max(cell.stub_budget, 0) + base_weight
        weights[class_index] = total
    class_index = _sample_index(weights, len(classes), rng)
    return -1 if class_index < 0 else block * len(classes) + class_index


@inline_kernel
def _find_saturated_node(layout: Layout, state: State, node: int, position: float) -> int:
    """Return a node of a class with a remaining quota that has no free stub, but may exceed its degree."""
    cell = _sample_internal_cell(layout, state, state.tables.nodes[node], False)
    offsets = layout.cell_stubs.group_offsets
    if cell < 0 or offsets[cell] == offsets[cell + 1]:
        return -1
    target = layout.cell_stubs.owners[get_stub_at(layout.cell_stubs, cell, position)]
    is_eligible = target < node and not state.is_selected[target]
    return target if is_eligible and can_exceed_degree(state, target) else -1


@inline_kernel
def _sample_fallback_cell(layout: Layout, state: State, source: Any) -> int:
    """Return any cell with a free stub: in the source's block, an adjacent one, or another of its group."""
    tables, side = state.tables, (source.shell & 1) ^ layout.is_bipartite
    for step in range(_MAX_ATTEMPTS + len(tables.blocks)):
        block = int(source.block)
        if step >= _MAX_ATTEMPTS:
            block = (block + step) % len(tables.blocks)
        elif step:
            block = _find_arc(layout.arc_bounds, source.block, sample_next_uniform(state.rng))
        if tables.blocks[block].group == tables.blocks[source.block].group:
            cell = _sample_free_cell(
                tables.cells, tables.classes, block, side, 1e-6, state.cumulative_weights, state.rng
            )
            if cell >= 0:
                return cell
    return -1


@hot_kernel
def _find_any_node(nodes: Records, is_selected: Integers, node: int, side: int, rng: Integers) -> int:
    """Return an earlier, unselected node of `side`, even if it has no free stub. One always exists."""
    target, fallback = node - 1, -1
    for step in range(node):
        if not is_selected[target] and nodes[target].shell & 1 == side:
            if nodes[target].block == nodes[node].block and sample_next_uniform(rng) < 0.25:
                return target
            if fallback < 0 or nodes[target].block == nodes[node].block:
                fallback = target
        if fallback >= 0 and step > 4096:
            break
        target -= 1
    return fallback


@inline_kernel
def sample_target(
    layout: Layout, state: State, node: int, locality: float, is_external: bool, need_rate: float
) -> tuple[int, int]:
    """Return an earlier node that `node` has not selected, and the stub to use or -1.

    `need_rate` is the share of the shell's remaining edges that its nodes need for their core numbers.
    """
    tables, rng, source = state.tables, state.rng, state.tables.nodes[node]
    uniform = 2 * sample_next_uniform(rng) - 1
    offset = 0.5 * (uniform**3 if locality == 3 else math.copysign(abs(uniform) ** locality, uniform))
    position = (source.position + offset + 1) % 1.0
    side, shell = (source.shell & 1) ^ layout.is_bipartite, source.shell ^ layout.is_bipartite
    cell = -1
    for is_retry in range(2):
        if is_external and tables.blocks[source.block].external_sources > 0:
            cell = _sample_external_cell(layout, state, source, position)
        if cell >= 0:
            block = cell // len(tables.classes)
            low, high = layout.arc_bounds[block, source.block], layout.arc_bounds[block, source.block + 1]
            position = (low + sample_next_uniform(rng) * (high - low) + offset + 1) % 1.0
        if cell >= 0 or is_retry:
            break
        if tables.shells[shell].needy_nodes and sample_next_uniform(rng) < _SHELL_NEED_FACTOR * need_rate:
            stub = find_nearest_stub(
                layout.shell_stubs, state.needy_shell_stubs, state.is_selected, shell, position
            )
            target = layout.shell_stubs.owners[stub]
            if stub >= 0 and tables.internal_quotas[source.cell, tables.nodes[target].class_index] > 0:
                return target, -1
        cell = _sample_internal_cell(layout, state, source, True)
        if cell >= 0:
            break
        target = _find_saturated_node(layout, state, node, position)
        if target >= 0:
            return target, -1
        cell = _sample_free_cell(
            tables.cells, tables.classes, int(source.block), side, 0.0, state.cumulative_weights, rng
        )
        if cell >= 0:
            break
        is_external = True
    if cell < 0:
        cell = _sample_fallback_cell(layout, state, source)
    if cell < 0:
        return _find_any_node(tables.nodes, state.is_selected, node, side, rng), -1
    stub = find_nearest_stub(layout.cell_stubs, state.free_cell_stubs, state.is_selected, cell, position)
    return layout.cell_stubs.owners[stub], stub


@inline_kernel
def sample_hub_cell(layout: Layout, state: State, source: Any, index: int) -> tuple[int, int]:
    """Return the next cell of hubs that most nodes like `source` must link to, and the index to resume at.

    A node links to a hub at most once, so such a quota cannot be made up later.
    """
    tables, cell = state.tables, state.tables.cells[source.cell]
    while index < cell.target_end:
        class_index = layout.target_classes[index]
        index += 1
        quota, hubs = (
            tables.internal_quotas[source.cell, class_index],
            source.cell - source.class_index + class_index,
        )
        if (
            2 * quota > cell.remaining_nodes * tables.cells[hubs].node_count
            and tables.cells[hubs].free_stubs > 0
            and tables.classes[class_index].degree_bin > tables.classes[source.class_index].degree_bin + 2
            and quota * cell.back_edge_count
            >= layout.tables.internal_quotas[source.cell, class_index] * cell.remaining_back_edges
            and sample_next_integer(state.rng, cell.remaining_nodes) < quota
        ):
            return hubs, index
    return -1, index
