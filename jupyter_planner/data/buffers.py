"""The memory behind NumPy and pandas arrays: where it is, and whether two hold the same."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Hashable, Iterator
from typing import Any

from .kinds import is_a

_PIECE = 1 << 15
"""Elements read at a time, so that a comparison stays in the cache and ends at a difference."""
_SAMPLE = 4096
_LAYOUTS = ("_ndarray", "_pa_array", "_data _mask", "_left _right", "_sparse_values")
"""The attributes in which pandas' extension arrays keep their values."""


def parts(array: Any) -> list[Any]:
    """The NumPy and Arrow arrays that hold the values of a NumPy or pandas array."""
    np = sys.modules["numpy"]
    if isinstance(array, np.ndarray):
        return [np.asarray(array)]
    for names in map(str.split, _LAYOUTS):
        if all(hasattr(array, name) for name in names):
            inner = [getattr(array, name) for name in names]
            return [part for each in inner for part in ([each] if _is_arrow(each) else parts(each))]
    return [np.asarray(array)]


def same(one: Any, other: Any) -> bool:
    """Whether two arrays are equal bit for bit. Objects inside them compare by identity."""
    if one is other:
        return True
    if one.shape != other.shape or type(one.dtype) is not type(other.dtype):
        return False
    if one.dtype != other.dtype:
        return False
    return all(_same_part(a, b) for a, b in zip(parts(one), parts(other), strict=True))


def digest(array: Any, *, sampled: bool = False) -> object:
    """A digest of an array's values, for comparing it when there is no room for a copy."""
    total, frozen = 0, []
    for part in parts(array):
        if _is_arrow(part):
            frozen.append(_Frozen(part))
            continue
        if sampled:
            part = part.flat[:: max(1, part.size // _SAMPLE)]
        for piece in _pieces(part):
            total = zlib.crc32(piece, total)
    return array.shape, str(array.dtype), total, frozen


class _Frozen:
    """Serves as the digest of an Arrow array, whose memory never changes."""

    def __init__(self, part: Any) -> None:
        self.part = part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Frozen) and _same_part(self.part, other.part)


def allocations(array: Any) -> dict[Hashable, int]:
    """The size of each allocation that a NumPy, pandas or Arrow array keeps alive, by address."""
    found: dict[Hashable, int] = {}
    for part in [array] if _is_arrow(array) else parts(array):
        if _is_arrow(part):
            found.update(_arrow_buffers(part))
            continue
        while is_a(part.base, "numpy", "ndarray"):
            part = part.base
        if not is_a(part, "numpy", "memmap"):
            found[part.__array_interface__["data"][0]] = part.nbytes + _boxed_size(part)
    return found


def _boxed_size(array: Any) -> int:
    """An estimate for the objects, mostly strings, that an array points to."""
    if array.dtype.kind != "O" or not array.size:
        return 0
    sample = array.flat[:: max(1, array.size // 32)]
    sizes = {id(item): sys.getsizeof(item) for item in sample if type(item) in (str, bytes, float)}
    return int(sum(sizes.values()) * array.size / len(sample))


def _is_arrow(array: object) -> bool:
    return is_a(array, "pyarrow", "ChunkedArray", "Array")


def _arrow_buffers(array: Any) -> list[tuple[int, int]]:
    chunks = getattr(array, "chunks", [array])
    return [(b.address, b.size) for chunk in chunks for b in chunk.buffers() if b is not None]


def _place(part: Any) -> Hashable:
    if _is_arrow(part):
        return tuple(_arrow_buffers(part)), tuple((c.offset, len(c)) for c in part.chunks)
    return part.__array_interface__["data"][0], part.shape, part.strides


def _same_part(one: Any, other: Any) -> bool:
    if one is other or _place(one) == _place(other):
        return True
    if _is_arrow(one):
        return bool(one.equals(other))
    if one.shape != other.shape:
        return False
    if one.flags.f_contiguous and other.flags.f_contiguous:
        one, other = one.T, other.T
    return all(a == b for a, b in zip(_pieces(one), _pieces(other), strict=True))


def _pieces(array: Any) -> Iterator[bytes]:
    """The bytes of an array in row order, cut the same way whatever its layout."""
    if array.size <= _PIECE:
        # NumPy's variable-width strings, and the padding of records, are not their bytes.
        boxed = array.dtype.kind == "T"
        if array.dtype.names:
            for name in array.dtype.names:
                yield from _pieces(array[name])
        else:
            yield ascii(array.tolist()).encode() if boxed else array.tobytes()
    elif len(array) == 1:
        yield from _pieces(array[0])
    else:
        rows = max(1, _PIECE * len(array) // array.size)
        for start in range(0, len(array), rows):
            yield from _pieces(array[start : start + rows])
