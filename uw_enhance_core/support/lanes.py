"""Vectors of LANES numbers, for a compiled loop that the compiler would not vectorise well.

They hold int16, for 8-bit frames, or float32, for 16-bit ones. `a + b` and `a - b` wrap around.
In `a * b`, `b` is a fraction from `as_fractions`, and the product is rounded. In int16, every CPU
gives the same result. No index is checked: an array needs LANES to spare after the last one.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..frames import Frame

LANES = 32
LANE_TYPES = {1: "int16", 2: "float32"}  # by the bytes in a frame's level
FRACTION_BITS = 15
# Each CPU's instruction for the int16 product, and its lanes. LLVM does not find them by itself.
PRODUCTS = {
    "+avx512bw": ("llvm.x86.avx512.pmul.hr.sw.512", 32),
    "+avx2": ("llvm.x86.avx2.pmul.hr.sw", 16),
    "+ssse3": ("llvm.x86.ssse3.pmul.hr.sw.128", 8),
    "aarch64": ("llvm.aarch64.neon.sqrdmulh.v8i16", 8),
}
I16, I32 = ir.IntType(16), ir.IntType(32)


def as_fractions(shares: Frame, lane_type: str) -> Frame:
    """Numbers from 0 to 1, in the form that `*` takes."""
    if lane_type == "int16":
        shares = np.minimum(np.rint(shares * 2**FRACTION_BITS), 2**FRACTION_BITS - 1)
    return shares.astype(lane_type)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], LANES), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], LANES), align=1
        )

    return types.none(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        one = builder.load(_address(context, builder, array, values[0], values[1], 1), align=1)
        return _pick(builder, [one], [0] * LANES)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def load_pixels(_: Any, frame: Any, first: Any, channels: Any) -> Any:
    """From a flat frame, each channel of LANES pixels, as fractions of one more than white."""
    count, lanes = len(channels), Lanes(getattr(types, LANE_TYPES[frame.dtype.bitwidth // 8]))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.mul(values[1], values[1].type(count))
        address = _address(context, builder, frame, values[0], start, count * LANES)
        mixed = builder.load(address, align=1)
        vector, planes = context.get_value_type(lanes), []
        for channel in range(count):
            plane = _pick(builder, [mixed], range(channel, count * LANES, count))
            if lanes.dtype == types.int16:
                planes.append(builder.shl(builder.zext(plane, vector), vector(FRACTION_BITS - 8)))
            else:
                planes.append(builder.fmul(builder.uitofp(plane, vector), vector(2.0**-16)))
        return context.make_tuple(builder, signature.return_type, planes)

    return types.UniTuple(lanes, count)(frame, types.intp, channels), emit


@intrinsic
def store_pixels(_: Any, frame: Any, first: Any, channels: Any, planes: Any, bits: Any) -> Any:
    """Drop each channel's lowest `bits`, and clamp what is left to the flat frame's levels."""
    count, depth = len(channels), frame.dtype.bitwidth

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        whole, narrow = (ir.VectorType(ir.IntType(n), LANES) for n in (2 * depth, depth))
        shift = builder.insert_element(whole(0), builder.trunc(values[4], whole.element), I32(0))
        levels = []
        for plane in cgutils.unpack_tuple(builder, values[3])[:count]:
            level = plane if plane.type == whole else builder.fptosi(plane, whole)
            level = builder.ashr(level, _pick(builder, [shift], [0] * LANES))
            for beyond, limit in (("<", whole(0)), (">", whole(2**depth - 1))):
                level = builder.select(builder.icmp_signed(beyond, level, limit), limit, level)
            levels.append(builder.trunc(level, narrow))
        order = np.arange(count * LANES).reshape(count, LANES).T.ravel().tolist()
        start = builder.mul(values[1], values[1].type(count))
        address = _address(context, builder, frame, values[0], start, count * LANES)
        builder.store(_pick(builder, levels, order), address, align=1)

    return types.none(frame, types.intp, channels, planes, types.intp), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(first, vector.as_pointer())


def _pick(builder: Any, vectors: list[Any], places: Any) -> Any:
    """A vector of these places in `vectors`, laid end to end."""

    def shuffle(left: Any, right: Any, places: Any) -> Any:
        return builder.shuffle_vector(left, right, ir.VectorType(I32, len(places))(list(places)))

    if len(vectors) <= 2:
        return shuffle(vectors[0], vectors[-1], places)
    both = range(2 * vectors[0].type.count)
    pairs = [_pick(builder, vectors[i : i + 2], both) for i in range(0, len(vectors), 2)]
    return _pick(builder, pairs, places)


def _product(context: Any, builder: Any, values: Any, fractions: Any) -> Any:
    triple, _, features = context.codegen().magic_tuple()
    for need, (name, count) in PRODUCTS.items():
        if need in (*triple.split("-"), *features.split(",")):
            part = ir.VectorType(I16, count)
            kind = ir.FunctionType(part, [part, part])
            multiply = cgutils.get_or_insert_function(builder.module, kind, name)
            parts = []
            for first in range(0, LANES, count):
                places = range(first, first + count)
                factors = [_pick(builder, [one], places) for one in (values, fractions)]
                parts.append(builder.call(multiply, factors))
            return _pick(builder, parts, range(LANES))
    wide = ir.VectorType(I32, LANES)
    exact = builder.mul(builder.sext(values, wide), builder.sext(fractions, wide))
    rounded = builder.add(exact, wide(2 ** (FRACTION_BITS - 1)))
    return builder.trunc(builder.ashr(rounded, wide(FRACTION_BITS)), values.type)


def _define(name: str) -> None:
    """Give Lanes the operator that Python and LLVM both call `name`."""
    operation = getattr(operator, name)

    @type_callable(operation)
    def _(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) and left == right else None

    @lower_builtin(operation, Lanes, Lanes)
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if signature.return_type.dtype == types.float32:
            return getattr(builder, f"f{name}")(*values, flags=["contract"])
        if name == "mul":
            return _product(context, builder, *values)
        return getattr(builder, name)(*values)


for _name in ("add", "sub", "mul"):
    _define(_name)
