"""Eight float32 lanes as one value, for use inside kernels.

These are LLVM's generic vectors, which it maps to whatever the processor has. The compiler cannot vectorise
a loop over a sparse row's terms by itself, but it can keep eight clusters' scores in one register.
`+`, `-`, `*` and `/` work on lanes. Offsets count elements of a C-contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _Lanes("float32x8")
_ARRAY = object()  # In a signature: any C-contiguous float32 array.


def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector in it straddles two."""
    room = np.zeros(rows * columns + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


def _instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function of an LLVM builder and values into one that kernels call. Arrays come as pointers."""

    def define(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(parameters, signature.args, values, strict=True)
            made = emit(
                builder,
                *(context.make_array(t)(context, builder, v).data if p is _ARRAY else v for p, t, v in pairs),
            )
            return context.get_dummy_value() if result is types.void else made

        def signature(*given: Any) -> Any:
            pairs = list(zip(parameters, given, strict=True))
            if all(t.dtype == types.float32 and t.layout == "C" for p, t in pairs if p is _ARRAY):
                return result(*(t if p is _ARRAY else p for p, t in pairs)), lower
            return None

        # numba reads the number of arguments from the definition.
        by_count = {
            1: lambda _, a: signature(a),
            2: lambda _, a, b: signature(a, b),
            3: lambda _, a, b, c: signature(a, b, c),
        }
        typer: Any = by_count[len(parameters)]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _address(builder: Any, array: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), _FLOATS.as_pointer())


@_instruction(_LANES, _ARRAY, types.intp)
def load(builder: Any, array: Any, offset: Any) -> Any:
    """`load(array, offset)`: the eight elements from `offset` on."""
    return builder.load(_address(builder, array, offset), align=4)


@_instruction(types.void, _ARRAY, types.intp, _LANES)
def store(builder: Any, array: Any, offset: Any, x: Any) -> None:
    """`store(array, offset, x)`: write eight elements."""
    builder.store(x, _address(builder, array, offset), align=4)


@_instruction(types.void, _ARRAY, types.intp)
def prefetch(builder: Any, array: Any, offset: Any) -> None:
    """`prefetch(array, offset)`: start to bring an element into the cache."""
    address = builder.bitcast(builder.gep(array, [offset]), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))


@_instruction(_LANES, types.float32)
def splat(builder: Any, value: Any) -> Any:
    """`splat(value)`: the value in every lane."""
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


@_instruction(_LANES, _LANES, _LANES, _LANES)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`multiply_add(a, b, c)`: a * b + c."""
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _FLOATS, a, b, c)


@_instruction(_LANES, _LANES, _LANES)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """`minimum(a, b)`, lane by lane."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_instruction(_LANES, _LANES, _LANES)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """`maximum(a, b)`, lane by lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(types.boolean, _LANES, _LANES)
def any_at_least(builder: Any, a: Any, b: Any) -> Any:
    """`any_at_least(a, b)`: whether a >= b in some lane."""
    bits = builder.bitcast(builder.fcmp_ordered(">=", a, b), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_instruction(types.float32, _LANES)
def lane_sum(builder: Any, x: Any) -> Any:
    """`lane_sum(x)`: the total of the lanes, added in a fixed order."""
    for half in (4, 2, 1):
        x = builder.fadd(x, builder.shuffle_vector(x, x, _INTS([lane ^ half for lane in range(WIDTH)])))
    return builder.extract_element(x, _INT(0))


@_instruction(_LANES, _LANES)
def exponent(builder: Any, x: Any) -> Any:
    """`exponent(x)`: floor(log2(x)) for positive x; -127 for 0."""
    biased = builder.lshr(builder.bitcast(x, _INTS), _INTS([23] * WIDTH))
    return builder.sitofp(builder.sub(biased, _INTS([127] * WIDTH)), _FLOATS)


@_instruction(_LANES, _LANES)
def mantissa(builder: Any, x: Any) -> Any:
    """`mantissa(x)`: x / 2 ** exponent(x), which lies in [1, 2)."""
    fraction = builder.and_(builder.bitcast(x, _INTS), _INTS([0x007FFFFF] * WIDTH))
    return builder.bitcast(builder.or_(fraction, _INTS([0x3F800000] * WIDTH)), _FLOATS)


def _define_operator(function: Any, name: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(function, _LANES, _LANES)(lambda _, builder, __, values: getattr(builder, name)(*values))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
