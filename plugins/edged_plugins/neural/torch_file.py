"""Reads the float tensors of a PyTorch state dictionary in the older, unzipped format.

The file is five pickles and then the raw storages. The pickles are only disassembled: nothing
that they name is imported or called.
"""

import math
import pickletools
from pathlib import Path
from typing import IO, Any

import numpy as np

from edged.api import Floats

_ITEM_TYPES: dict[str, np.dtype[Any]] = {
    "torch FloatStorage": np.dtype("<f4"),
    "torch LongStorage": np.dtype("<i8"),
}


def _literals(stream: IO[bytes]) -> list[str | int]:
    """The strings, class names and integers of the next pickle, in order, with repeats filled in."""
    literals: list[str | int] = []
    memo: dict[object, str | int | None] = {}
    last: str | int | None = None
    for opcode, argument, _ in pickletools.genops(stream):
        if opcode.name.endswith("PUT"):
            memo[argument] = last
            continue
        last = memo[argument] if opcode.name.endswith("GET") else argument
        if last is not None and opcode.name != "PROTO":
            literals.append(last)
    return literals


def read_tensors(path: Path) -> dict[str, Floats]:
    with path.open("rb") as stream:
        *_, listing, storage_keys = [_literals(stream) for _ in range(5)]
        # A tensor reads: name, rebuild function, "storage", type, key, device, count, offset, shape, strides.
        layouts = {}
        for at in (at for at, literal in enumerate(listing) if literal == "storage"):
            name, _, _, item_type, key = listing[at - 2 : at + 3]
            end = listing.index("collections OrderedDict", at)
            shape_and_strides = [int(number) for number in listing[at + 6 : end]]
            layouts[key] = (
                str(name),
                _ITEM_TYPES[str(item_type)],
                shape_and_strides[: len(shape_and_strides) // 2],
            )
        tensors = {}
        for key in storage_keys:
            name, dtype, shape = layouts[key]
            stream.read(8)  # the count again
            tensors[name] = np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype).reshape(
                shape
            )
    return {name: tensor for name, tensor in tensors.items() if tensor.dtype.kind == "f"}
