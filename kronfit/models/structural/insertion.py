"""Generation of an undirected graph by inserting nodes in reverse peeling order.

Each node selects its back neighbors one at a time. While its class has fewer triangles than planned, it takes
the candidate that closes the most. Otherwise it samples a free stub by the remaining edge quotas.
"""

from typing import Any, NamedTuple

import numpy as np

from kronfit.graph import Integers
from kronfit.kernels.jit import hot_kernel, inline_kernel, prefetch
from kronfit.kernels.random import sample_next_uniform
from kronfit.models.structural.closure import (
    add_back_neighbors,
    add_forward_neighbors,
    add_template_neighbors,
    assign_keys,
    clear_candidates,
    closes_triangle,
    mark_selected,
    select_closing_target,
)
from kronfit.models.structural.sampling import (
    can_exceed_degree,
    sample_hub_cell,
    sample_target,
    update_external_share,
)
from kronfit.models.structural.state import Layout, State, create_state
from kronfit.models.structural.stubs import clear_bit, find_nearest_stub, find_next_bit, set_bit

_MAX_SAMPLING_ATTEMPTS = 8
_MAX_TRANSFER_ATTEMPTS = 3


class InsertedGraph(NamedTuple):
    edges: Integers  # Rows of (source, target), in order of source. The target is the earlier node.
    closes_triangle: Integers  # Whether each edge completed a triangle when it was added.


def insert_nodes(layout: Layout, seed: int) -> InsertedGraph:
    """Generate one graph of `layout`, with exactly its edge count and without duplicate edges."""
    edge_count = int(layout.tables.nodes["back_degree"].sum(dtype=np.int64))
    graph = InsertedGraph(np.empty((edge_count, 2), np.int32), np.zeros(edge_count, np.bool_))
    _insert_nodes(layout, create_state(layout, seed), *graph)
    return graph


@hot_kernel
def _insert_nodes(layout: Layout, state: State, edges: Integers, closes: Integers) -> None:
    tables, edge_count, core_octave = state.tables, 0, -1
    for node in range(len(tables.nodes)):
        source = tables.nodes[node]
        if tables.classes[source.class_index].core_octave != core_octave:
            core_octave = tables.classes[source.class_index].core_octave
            for cell in range(len(tables.cells)):
                tables.cells[cell].stub_budget += layout.stub_budgets[core_octave, cell]
        _select_neighbors(layout, state, node, closes, edge_count)
        _activate_node(layout, state, node)
        for index in range(source.list_offset, source.list_offset + source.back_degree):
            edges[edge_count, 0], edges[edge_count, 1] = node, state.neighbor_lists[index]
            edge_count += 1


@inline_kernel
def _select_neighbors(layout: Layout, state: State, node: int, closes: Integers, first_edge: int) -> None:
    tables, source = state.tables, state.tables.nodes[node]
    cell, source_class = tables.cells[source.cell], tables.classes[source.class_index]
    shell = tables.shells[source.shell ^ layout.is_bipartite]
    need_rate = min(shell.need / max(shell.remaining_back_edges, 1.0), 1.0)
    # Scanning forward neighbors is most of the cost, so only a class that lags scans many of them.
    is_lagging = source_class.triangle_deficit > source.back_degree**2 or source.link_share > 0.6
    window = 12 + 2 * source.back_degree * (is_lagging or layout.is_bipartite)
    priority = source_class.clustering_priority
    is_copying = source.is_clique_member and source_class.clustering_deficit > -source_class.max_surplus
    copy_index = -1 if is_copying else 2**31
    hub_index = cell.target_start if source.back_degree > 1 and not is_copying else cell.target_end
    candidate_count, selected_weight = 1, 0.0
    for step in range(source.back_degree):
        source_class.triangle_deficit += source.link_share * step
        source_class.clustering_deficit += source.link_share * step
        cell.external_deficit += cell.external_share
        triangle_term = (1 - priority) * source_class.triangle_deficit
        clustering_term = priority * source_class.clustering_deficit
        deficit = triangle_term + clustering_term

        stub = -1
        target, copy_index = _copy_neighbor(state, node, copy_index)
        hub_cell, hub_index = sample_hub_cell(layout, state, source, hub_index)
        if hub_cell >= 0:
            position = sample_next_uniform(state.rng)
            stub = find_nearest_stub(
                layout.cell_stubs, state.free_cell_stubs, state.is_selected, hub_cell, position
            )
            target = layout.cell_stubs.owners[stub]
        is_external_due = _is_external_edge_due(state, source)
        if layout.is_bipartite:
            is_closing, deficit = sample_next_uniform(state.rng) < layout.copy_probability, 0.0
        else:
            is_closing = max(triangle_term, clustering_term) > 0
        if target < 0 and step and is_closing and not is_external_due:
            max_count = deficit + layout.is_bipartite * step
            target = select_closing_target(state, source, step, max_count, candidate_count)
            if target >= 0 and not layout.is_bipartite:
                # Accept if it lowers the weighted sum of both squared deficits.
                weight = (
                    source.triangle_weight + selected_weight / step + tables.nodes[target].triangle_weight
                )
                if triangle_term + clustering_term * weight / source_class.mean_triangle_weight <= 0:
                    target = -1
        if target < 0:
            target, stub = _sample_open_target(layout, state, node, step, deficit, is_external_due, need_rate)

        _prefetch_lists(state, target)
        _use_stub(layout, state, source, target, stub)
        _record_edge(layout, state, source, target)
        update_external_share(state, tables.nodes[target])
        state.neighbor_lists[source.list_offset + step] = target
        if source.back_degree == 1:
            break
        candidate_count = first_slot = mark_selected(state, target, candidate_count)
        is_last = step == source.back_degree - 1
        if not layout.is_bipartite:
            count, weight, candidate_count = add_back_neighbors(state, target, candidate_count)
            target_weight = tables.nodes[target].triangle_weight
            weight += count * (source.triangle_weight + target_weight)
            source_class.triangle_deficit -= count
            source_class.clustering_deficit -= weight / source_class.mean_triangle_weight
            selected_weight += target_weight
            closes[first_edge + step] = count > 0
            if source.link_share > 0 and not is_last:
                candidate_count = add_forward_neighbors(state, target, window, candidate_count)
        elif layout.copy_probability > 0 and not is_last:
            candidate_count = add_template_neighbors(state, target, window, candidate_count)
        if not is_last:
            assign_keys(state, source, first_slot, candidate_count, need_rate)
    clear_candidates(state.candidates, candidate_count)


@inline_kernel
def _prefetch_lists(state: State, node: int) -> None:
    record = state.tables.nodes[node]
    prefetch(state.neighbor_lists, record.list_offset)
    prefetch(state.neighbor_lists, record.list_offset + record.list_length)
    prefetch(state.candidates.slots, node)


@inline_kernel
def _copy_neighbor(state: State, node: int, index: int) -> tuple[int, int]:
    """Return a clique member's next neighbor or -1, and the next `index`. Index -1 is the previous node."""
    nodes = state.tables.nodes
    previous = nodes[max(node - 1, 0)]
    while index < previous.back_degree:
        target = node - 1 if index < 0 else int(state.neighbor_lists[previous.list_offset + index])
        index += 1
        if nodes[target].free_stubs or can_exceed_degree(state, target):
            return target, index
    return -1, index


@inline_kernel
def _is_external_edge_due(state: State, source: Any) -> bool:
    """Return whether the cell lags so far behind its external quota that triangles must wait."""
    cell = state.tables.cells[source.cell]
    if cell.external_sources <= 0 or state.tables.blocks[source.block].external_sources <= 0:
        return False
    is_lagging = cell.external_deficit > 0.5 * source.back_degree + 1
    return bool(
        cell.external_sources >= cell.remaining_back_edges
        or (is_lagging and sample_next_uniform(state.rng) < cell.external_share)
    )


@inline_kernel
def _sample_open_target(
    layout: Layout,
    state: State,
    node: int,
    step: int,
    deficit: float,
    is_external_due: bool,
    need_rate: float,
) -> tuple[int, int]:
    """Sample a target and its stub. In a triangle surplus, retry a target that would close one."""
    source = state.tables.nodes[node]
    cell, locality = state.tables.cells[source.cell], state.tables.blocks[source.block].locality
    avoids_triangles = step > 0 and not layout.is_bipartite and (deficit < -1 or source.link_share == 0)
    if deficit < -step * source.back_degree - 4 and source.link_share > 0:
        locality = 1.0  # Nearby stubs close too many triangles by chance.
    needs_candidates = step == 0 and source.back_degree > 1 and source.link_share > 0.5
    attempt = 0
    while True:
        is_external = cell.external_sources > 0 and (
            is_external_due
            or sample_next_uniform(state.rng) < cell.external_share * (cell.external_deficit + 0.5)
        )
        target, stub = sample_target(layout, state, node, locality, is_external, need_rate * (attempt < 2))
        attempt += 1
        if attempt == _MAX_SAMPLING_ATTEMPTS:
            return target, stub
        if needs_candidates:
            if _count_usable_neighbors(state, target, source.shell_need) >= source.link_share * (
                source.back_degree - 1
            ):
                return target, stub
            continue
        if not avoids_triangles or not closes_triangle(state, target):
            return target, stub
        locality = max(1.0, locality / 2)
        is_external_due = is_external_due or attempt > _MAX_SAMPLING_ATTEMPTS // 2


@inline_kernel
def _count_usable_neighbors(state: State, target: int, min_stubs: int) -> int:
    """Count the first neighbors of `target` that, like it, can take `min_stubs` more edges after this one."""
    nodes, count = state.tables.nodes, 0
    record = nodes[target]
    if record.free_stubs > min_stubs:
        for index in range(min(record.list_length, record.back_degree + 16)):
            count += nodes[state.neighbor_lists[record.list_offset + index]].free_stubs > min_stubs
    return count


@inline_kernel
def _use_stub(layout: Layout, state: State, source: Any, target: int, stub: int) -> None:
    """Use a stub of `target`. If it has none, transfer one from another node of its cell where possible."""
    nodes, ranges, bits = state.tables.nodes, layout.cell_stubs, state.free_cell_stubs
    record, cell = nodes[target], state.tables.cells[nodes[target].cell]
    state.is_selected[target] = 1
    if record.free_stubs:
        clear_bit(
            bits, stub if stub >= 0 else find_next_bit(bits, ranges.starts[target], ranges.ends[target])
        )
        cell.free_stubs -= record.free_stubs
        record.free_stubs -= 1
        return
    side = record.shell & 1
    if record.spare_capacity > 0:
        record.degree += 1
        state.degree_errors[record.degree, side] += 1
    record.spare_capacity -= 1
    for _ in range(_MAX_TRANSFER_ATTEMPTS * (cell.free_stubs > 0)):
        stub = find_nearest_stub(
            ranges, bits, state.is_selected, int(record.cell), sample_next_uniform(state.rng)
        )
        donor = nodes[ranges.owners[stub]]
        is_tolerable = state.degree_errors[donor.degree, side] - 1 >= -state.degree_tolerances[side]
        if (
            donor.free_stubs > donor.shell_need * (donor.core_number == source.core_number)
            and donor.degree > 1
            and is_tolerable
        ):
            clear_bit(bits, stub)
            state.degree_errors[donor.degree, side] -= 1
            donor.degree -= 1
            donor.free_stubs -= 1
            cell.free_stubs -= 1
            break


@inline_kernel
def _record_edge(layout: Layout, state: State, source: Any, target: int) -> None:
    """Update the quotas and the needs of the shells."""
    tables, record = state.tables, state.tables.nodes[target]
    cell = tables.cells[source.cell]
    cell.remaining_back_edges -= 1
    tables.cells[record.cell].stub_budget -= 1
    if record.block == source.block:
        tables.internal_quotas[source.cell, record.class_index] -= 1
    else:
        cell.external_deficit -= 1
        cell.external_sources -= 1
        tables.cells[record.cell].external_targets -= 1
        tables.external_class_quotas[source.class_index, record.class_index] -= 1
        if tables.external_block_quotas[source.block, record.block] > 0:
            tables.external_block_quotas[source.block, record.block] -= 1
            tables.blocks[source.block].external_sources -= 1
    tables.shells[source.shell ^ layout.is_bipartite].remaining_back_edges -= 1
    if record.shell_need and record.core_number == source.core_number:
        record.shell_need -= 1
        tables.shells[record.shell].need -= 1
        if not record.shell_need:
            clear_bit(state.needy_shell_stubs, layout.shell_stubs.starts[target])
            tables.shells[record.shell].needy_nodes -= 1


@inline_kernel
def _activate_node(layout: Layout, state: State, node: int) -> None:
    """Add `node` to the lists of its selected neighbors, and make its own stubs available."""
    tables, source = state.tables, state.tables.nodes[node]
    for index in range(source.list_offset, source.list_offset + source.back_degree):
        target = state.neighbor_lists[index]
        record = tables.nodes[target]
        state.is_selected[target] = 0
        tables.cells[record.cell].free_stubs += record.free_stubs
        update_external_share(state, record)
        # A node that can take no further edge is useless as a candidate, and a full list has no room.
        is_candidate = source.degree - source.back_degree + source.spare_capacity > 0 or layout.is_bipartite
        if is_candidate and record.spare_capacity >= 0:
            state.neighbor_lists[record.list_offset + record.list_length] = node
            record.list_length += 1
    source.list_length, source.free_stubs = source.back_degree, source.degree - source.back_degree
    tables.cells[source.cell].free_stubs += source.free_stubs
    update_external_share(state, source)
    tables.cells[source.cell].remaining_nodes -= 1
    for stub in range(layout.cell_stubs.starts[node], layout.cell_stubs.ends[node]):
        set_bit(state.free_cell_stubs, stub)
    if source.shell_need:
        set_bit(state.needy_shell_stubs, layout.shell_stubs.starts[node])
        tables.shells[source.shell].needy_nodes += 1
