"""Conversion of integer arrays to decimal text, without the GIL."""

from typing import Any

import numpy as np

from kronfit.errors import KronfitError
from kronfit.graph import Integers
from kronfit.io.byte_operations import PADDING, Bytes, count_trailing_zero_bytes, store_word
from kronfit.kernels.jit import inline_kernel, kernel

MAX_LINE_END_BYTES = 7  # It is passed to the kernel as one signed 64-bit word.


def format_edges(edges: Integers, separator: bytes = b"\t", line_end: bytes = b"\n") -> bytes:
    """Return one line of text for each row of `edges`.

    Parameters
    ----------
    edges : ndarray of shape (m, k)
        Non-negative integers.
    separator : bytes
        The single byte between two integers of a row.
    line_end : bytes
        At most 7 bytes that follow each row.

    Returns
    -------
    bytes
    """
    if not 0 < len(line_end) <= MAX_LINE_END_BYTES:
        raise KronfitError(f"`line_end` must have 1 to {MAX_LINE_END_BYTES} bytes, not {len(line_end)}.")
    values = np.ascontiguousarray(edges, np.int64).view(np.uint64)
    max_digit_count, end_word = len(str(values.max(initial=0))), int.from_bytes(line_end, "little")
    text = np.empty(values.size * (max_digit_count + len(line_end)) + PADDING, np.uint8)
    size = _format_integers(values.reshape(-1), values.shape[-1], separator[0], end_word, len(line_end), text)
    return text[:size].tobytes()


@inline_kernel
def _compute_digits(value: Any) -> Any:
    """Return the eight decimal digits of `value` < 10^8, one per byte, most significant in the lowest."""
    # Each step splits all groups of digits in parallel, and divides by multiplying and shifting.
    upper = value // np.uint64(10_000)
    groups = upper | (value - upper * np.uint64(10_000)) << np.uint64(32)
    upper = (groups * np.uint64(10486) >> np.uint64(20)) & np.uint64(0x0000007F0000007F)
    groups = upper | (groups - upper * np.uint64(100)) << np.uint64(16)
    upper = (groups * np.uint64(103) >> np.uint64(10)) & np.uint64(0x000F000F000F000F)
    return upper | (groups - upper * np.uint64(10)) << np.uint64(8)


@kernel
def _format_integers(
    values: Any, column_count: int, separator: int, end_word: int, end_size: int, text: Bytes
) -> int:
    """Write `values` to `text`, `column_count` per line. Return the number of bytes written."""
    ascii_zeros, base = np.uint64(0x3030303030303030), np.uint64(10**8)
    size = column = 0
    for index in range(len(values)):
        value = values[index]
        low_group_count = 0 if value < base else 1 if value < base * base else 2
        digits = _compute_digits(
            value
            if low_group_count == 0
            else value // base
            if low_group_count == 1
            else value // (base * base)
        )
        # The sentinel bit keeps the last digit, so that zero is written as "0".
        leading_zero_count = count_trailing_zero_bytes(digits | np.uint64(1 << 56))
        store_word(text, size, (digits | ascii_zeros) >> np.uint64(8 * leading_zero_count))
        size += 8 - leading_zero_count
        for group in range(low_group_count, 0, -1):
            store_word(
                text, size, _compute_digits((value // base if group == 2 else value) % base) | ascii_zeros
            )
            size += 8
        column = 0 if column + 1 == column_count else column + 1
        store_word(text, size, np.uint64(separator if column else end_word))
        size += 1 if column else end_size
    return size
