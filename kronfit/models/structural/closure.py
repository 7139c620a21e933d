"""Selection of a neighbor that closes triangles or, in a bipartite graph, 4-cycles."""

from typing import Any

import numpy as np

from kronfit.graph import Integers
from kronfit.kernels.jit import inline_kernel, prefetch
from kronfit.kernels.random import sample_next_integer, sample_next_uniform
from kronfit.models.structural.sampling import can_exceed_degree
from kronfit.models.structural.state import Candidates, State

# A score is `common_count << _COUNT_SHIFT` plus a key, whose low bits are the slot.
_SLOT_BITS, _COUNT_SHIFT, _MAX_COUNT = 12, 20, 1023
_KEY_UNIT = 1 << (_COUNT_SHIFT - _SLOT_BITS)
_EXCLUDED = -(2**30)
# A term is a count in the high bits, plus a triangle weight in fixed point.
_TERM_SHIFT, _WEIGHT_UNIT = 43, 2**22
_NEAR_CLIQUE_SHARE = 0.8
_TEMPLATE_COUNT = 2
_URGENCY_WEIGHT = 4.0


@inline_kernel
def _add_candidate(state: State, node: Any, candidate_count: int) -> tuple[Any, int]:
    """Return the slot of `node` and the new number of slots, without a branch."""
    prefetch(state.tables.nodes, node)
    candidates = state.candidates
    is_new = candidates.slots[node] == 0
    slot = np.uint32(candidates.slots[node] + is_new * candidate_count)
    candidates.slots[node], candidates.nodes[np.uint64(candidate_count)] = slot, node
    return slot, candidate_count + is_new


@inline_kernel
def mark_selected(state: State, target: int, candidate_count: int) -> int:
    """Exclude `target` from the candidates, and return the new number of slots."""
    slot, candidate_count = _add_candidate(state, target, candidate_count)
    weight = state.tables.nodes[target].triangle_weight
    state.candidates.own_terms[slot] = (1 << _TERM_SHIFT) + int(weight * _WEIGHT_UNIT)
    state.candidates.keys[slot] = _EXCLUDED
    return candidate_count


@inline_kernel
def add_back_neighbors(state: State, target: int, candidate_count: int) -> tuple[int, float, int]:
    """Add the back neighbors of the selected `target` as candidates.

    Return the exact number of selected nodes adjacent to it, their total weight, and the number of slots.
    """
    candidates, record = state.candidates, state.tables.nodes[target]
    terms, own_term = (
        candidates.back_terms[candidates.slots[target]],
        candidates.own_terms[candidates.slots[target]],
    )
    for index in range(np.uint64(record.list_offset), np.uint64(record.list_offset + record.back_degree)):
        slot, candidate_count = _add_candidate(state, state.neighbor_lists[index], candidate_count)
        candidates.common_counts[slot] += 1
        candidates.back_terms[slot] += own_term
        terms += candidates.own_terms[slot]
    return terms >> _TERM_SHIFT, (terms & ((1 << _TERM_SHIFT) - 1)) / _WEIGHT_UNIT, candidate_count


@inline_kernel
def _add_window(state: State, start: int, end: int, max_count: int, candidate_count: int) -> int:
    """Add a random window of a neighbor list as candidates, so that a hub costs at most `max_count`."""
    if end - start > max_count:
        start += sample_next_integer(state.rng, end - start - max_count + 1)
        end = start + max_count
    for index in range(np.uint64(start), np.uint64(end)):
        slot, candidate_count = _add_candidate(state, state.neighbor_lists[index], candidate_count)
        state.candidates.common_counts[slot] += 1
    return candidate_count


@inline_kernel
def add_forward_neighbors(state: State, target: int, max_count: int, candidate_count: int) -> int:
    record = state.tables.nodes[target]
    start, end = record.list_offset + record.back_degree, record.list_offset + record.list_length
    return _add_window(state, start, end, max_count, candidate_count)


@inline_kernel
def add_template_neighbors(state: State, target: int, max_count: int, candidate_count: int) -> int:
    """Add the neighbors of some neighbors of `target` as candidates. Each of them closes a 4-cycle."""
    record = state.tables.nodes[target]
    for _ in range(min(record.list_length, _TEMPLATE_COUNT)):
        index = record.list_offset + sample_next_integer(state.rng, record.list_length)
        template = state.tables.nodes[state.neighbor_lists[index]]
        start = template.list_offset
        candidate_count = _add_window(state, start, start + template.list_length, max_count, candidate_count)
    return candidate_count


@inline_kernel
def assign_keys(state: State, source: Any, first_slot: int, candidate_count: int, need_rate: float) -> None:
    """Order new candidates at random, roughly in proportion to their free stubs."""
    remaining_nodes = state.tables.shells[source.shell].remaining_back_edges / max(source.core_number, 1) + 1
    for slot in range(first_slot, min(candidate_count, 1 << _SLOT_BITS)):
        record, uniform = state.tables.nodes[state.candidates.nodes[slot]], sample_next_uniform(state.rng)
        free_stubs = np.float32(record.free_stubs)
        key = free_stubs / (free_stubs + np.float32(8 * uniform)) if free_stubs else -0.5 - 0.25 * uniform
        if record.shell_need and record.core_number == source.core_number:
            # Each remaining node of the shell can give it only one edge.
            key += need_rate + _URGENCY_WEIGHT * min(record.shell_need / remaining_nodes, 1.0)
        is_usable = record.free_stubs + record.spare_capacity > 0
        state.candidates.keys[slot] = (int(key * _KEY_UNIT) << _SLOT_BITS) + slot if is_usable else _EXCLUDED


@inline_kernel
def _find_best_slot(common_counts: Integers, keys: Integers, candidate_count: int, max_count: Any) -> int:
    """Return the slot of the highest score, or 0. The loop compiles to vector instructions."""
    best = np.int32(0)
    for slot in range(np.uint64(1), np.uint64(min(candidate_count, 1 << _SLOT_BITS))):
        count = np.int32(min(common_counts[slot], max_count) << np.int32(_COUNT_SHIFT))
        best = max(best, np.int32(count + keys[slot]))
    return int(best & ((1 << _SLOT_BITS) - 1))


@inline_kernel
def select_closing_target(state: State, source: Any, step: int, deficit: float, candidate_count: int) -> int:
    """Return the admissible candidate that is adjacent to the most selected nodes, up to `deficit`, or -1."""
    tables, candidates, cell = state.tables, state.candidates, state.tables.cells[source.cell]
    max_count = np.int32(min(max(deficit, 0) + 1.5, _MAX_COUNT))
    for _ in range(candidate_count):
        slot = _find_best_slot(candidates.common_counts, candidates.keys, candidate_count, max_count)
        if not slot:
            break
        target = int(candidates.nodes[slot])
        record = tables.nodes[target]
        if record.block == source.block:
            has_quota = tables.internal_quotas[source.cell, record.class_index] > 0
        else:
            has_quota = (
                cell.external_sources > 0
                and cell.external_deficit > -source.back_degree - 1
                and tables.cells[record.cell].external_targets > 0
                and tables.external_class_quotas[source.class_index, record.class_index] > 0
                and tables.external_block_quotas[source.block, record.block] > 0
            )
        # A class that lags may exceed a quota to complete a near-clique; if far, even with reserved stubs.
        min_deficit = source.back_degree * (0.5 if tables.cells[record.cell].stub_budget > 0 else 3.0)
        is_admissible = has_quota or (
            candidates.common_counts[slot] >= _NEAR_CLIQUE_SHARE * step
            and tables.classes[source.class_index].triangle_deficit > min_deficit
            and (record.block == source.block or not tables.blocks[source.block].is_thinned)
        )
        if is_admissible and (record.free_stubs or can_exceed_degree(state, target)):
            return target
        candidates.keys[slot] = _EXCLUDED
    return -1


@inline_kernel
def closes_triangle(state: State, target: int) -> bool:
    """Return whether `target` is adjacent to a selected node."""
    record = state.tables.nodes[target]
    if state.candidates.back_terms[state.candidates.slots[target]]:
        return True
    selected_count = 0
    for index in range(record.list_offset, record.list_offset + record.back_degree):
        selected_count += state.is_selected[state.neighbor_lists[index]]
    return selected_count > 0


@inline_kernel
def clear_candidates(candidates: Candidates, candidate_count: int) -> None:
    for slot in range(1, candidate_count):
        candidates.slots[candidates.nodes[slot]] = 0
        candidates.common_counts[slot] = candidates.back_terms[slot] = candidates.own_terms[slot] = 0
