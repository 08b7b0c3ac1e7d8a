"""Numbering ids in millions of rows, where pandas' hashing takes longer than its parsing."""

import numpy as np

from shilltest.compiling import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def number_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`pandas.factorize` for bytes whose fixed width is a multiple of 8."""
    words = np.ascontiguousarray(cells).view(np.uint64).reshape(len(cells), -1)
    codes, bits, count = np.empty(len(cells), np.int32), 16, -1
    while count < 0:
        bits += 3
        distinct = np.empty((2 ** (bits - 1), words.shape[1]), np.uint64)
        slots, columns = np.zeros(2**bits, np.int32), tuple(range(words.shape[1]))
        count = _number(words, columns, slots, distinct, codes)
    return codes, distinct[1 : count + 1].view(cells.dtype).ravel()


@kernel(nogil=True)
def _number(
    words: np.ndarray, columns: tuple, slots: np.ndarray, distinct: np.ndarray, codes: np.ndarray
) -> int:
    """Fill `codes` and `distinct` through a hash table. Returns the count, or -1 if it is full.

    A tuple's length is known at compile time, which unrolls the loops over `columns`.
    """
    count, width, last = 0, len(columns), len(slots) - 1
    for row in range(len(words)):
        mixed = np.uint64(0)
        for k in range(width):
            mixed = (mixed ^ words[row, k]) * _MIXER
            mixed ^= mixed >> np.uint64(32)
        slot, number = np.int64(mixed * _MIXER >> np.uint64(32)) & last, 0
        while not number:
            number = slots[slot]
            if not number:
                if (count := count + 1) == len(distinct):
                    return -1
                number = slots[slot] = count
                for k in range(width):
                    distinct[number, k] = words[row, k]
            for k in range(width):
                if distinct[number, k] != words[row, k]:
                    number = 0
                    break
            slot = (slot + 1) & last
        codes[row] = number - 1
    return count
