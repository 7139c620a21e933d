"""A bitset of free stubs, in which each group of nodes is one contiguous range, sorted by ring position."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from kronfit.graph import Integers
from kronfit.kernels.jit import hot_kernel, inline_kernel, prefetch


class StubRanges(NamedTuple):
    group_offsets: Integers
    starts: Integers  # The first stub of each node.
    ends: Integers
    owners: Integers  # The node of each stub.


def create_stub_ranges(
    groups: Integers, group_count: int, ring_order: Integers, stub_counts: Integers
) -> StubRanges:
    order = ring_order[np.argsort(groups[ring_order], kind="stable")].astype(np.int32)
    ends = np.empty(len(order), np.int64)
    ends[order] = np.cumsum(stub_counts[order])
    offsets = np.concatenate([[0], np.cumsum(np.bincount(groups, stub_counts, group_count))]).astype(np.int64)
    return StubRanges(offsets, ends - stub_counts, ends, np.repeat(order, stub_counts[order]))


def create_bitset(ranges: StubRanges) -> Integers:
    return np.zeros(len(ranges.owners) // 64 + 1, np.uint64)


@inline_kernel
def set_bit(bits: Integers, index: int) -> None:
    bits[np.uint64(index >> 6)] |= np.uint64(1) << np.uint64(index & 63)


@inline_kernel
def clear_bit(bits: Integers, index: int) -> None:
    bits[np.uint64(index >> 6)] &= ~(np.uint64(1) << np.uint64(index & 63))


@inline_kernel
def find_next_bit(bits: Integers, index: int, end: int) -> int:
    """Return the first set bit from `index`, or `end` if there is none below `end`."""
    while index < end:
        word = bits[np.uint64(index >> 6)] >> np.uint64(index & 63)
        if word:
            return min(index + int(np.int64(trailing_zeros(word))), end)
        index = (index | 63) + 1
    return end


@inline_kernel
def _find_previous_bit(bits: Integers, index: int, start: int) -> int:
    """Return the last set bit up to `index`, or a value below `start` if there is none from `start`."""
    while index >= start:
        word = bits[np.uint64(index >> 6)] << np.uint64(63 - (index & 63))
        if word:
            return index - int(np.int64(leading_zeros(word)))
        index = (index & ~63) - 1
    return index


@inline_kernel
def get_stub_at(ranges: StubRanges, group: int, position: float) -> int:
    """Return the stub at ring `position` of a non-empty `group`, whether or not it is free."""
    start, end = ranges.group_offsets[group], ranges.group_offsets[group + 1]
    return int(min(start + int(position * (end - start)), end - 1))


@hot_kernel
def find_nearest_stub(
    ranges: StubRanges, bits: Integers, is_excluded: Integers, group: int, position: float
) -> int:
    """Return the free stub of `group` nearest to `position` whose owner is not excluded, or -1."""
    start, end = ranges.group_offsets[group], ranges.group_offsets[group + 1]
    index = get_stub_at(ranges, group, position)
    prefetch(ranges.owners, index)
    right = find_next_bit(bits, index, end)
    while right < end and is_excluded[ranges.owners[right]]:
        right = find_next_bit(bits, ranges.ends[ranges.owners[right]], end)
    if right < end:
        start = max(start, 2 * index - right)
    left = _find_previous_bit(bits, index - 1, start)
    while left >= start and is_excluded[ranges.owners[left]]:
        left = _find_previous_bit(bits, ranges.starts[ranges.owners[left]] - 1, start)
    return left if left >= start else right if right < end else -1
