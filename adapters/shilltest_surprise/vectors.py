"""Fixed-width vectors for numba kernels.

numba vectorizes a loop over an array, but keeps its running sums in memory. These values stay in
registers. They are LLVM's portable vectors, and have `+ - * / < ==` with each other and with
scalars. In arithmetic, the result of a comparison counts as 0 or 1.

numba's cache does not see this file change: after an edit, change the files that import it too.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16
intrinsic: Any = extending.intrinsic  # its type hints count the context as an argument


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype} x {LANES})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to a row of a C-ordered table that is LANES wide."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    kind = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.gep(builder.bitcast(table.data, kind.as_pointer()), [row])


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=1)

    return Vector(table.dtype)(table, row), emit


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=1)

    return types.void(table, row, Vector(table.dtype)), emit


@intrinsic
def zeros(_: Any, table: Any) -> Any:
    """A vector of the table's type."""
    vector = Vector(table.dtype)
    return vector(table), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        other = _convert(context, builder, arguments[2], otherwise, chosen)
        return builder.select(arguments[0], arguments[1], other)

    return chosen(mask, chosen, otherwise), emit


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    kind = context.get_value_type(wanted)
    if isinstance(given, Vector):
        return value if given == wanted else builder.zext(value, kind)
    lane = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(kind(None), lane, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _define(operators: list[Callable[..., Any]], on_integers: str, on_floats: str) -> None:
    """The left side is a vector, whose type the right side takes."""
    compares = on_integers in ("<", "==")

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sides = arguments[0], _convert(context, builder, arguments[1], right, left)
            floats = isinstance(left.dtype, types.Float)
            if compares:
                return (builder.fcmp_ordered if floats else builder.icmp_signed)(on_floats, *sides)
            return getattr(builder, on_floats if floats else on_integers)(
                *sides, flags=["contract"] * floats
            )

        return (Vector(types.boolean) if compares else left)(left, right), emit

    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, Vector) else None

    for each in operators:
        overload(each, inline="always")(choose)


_define([operator.add, operator.iadd], "add", "fadd")
_define([operator.sub, operator.isub], "sub", "fsub")
_define([operator.mul], "mul", "fmul")
_define([operator.truediv], "sdiv", "fdiv")
_define([operator.lt], "<", "<")
_define([operator.eq], "==", "==")
