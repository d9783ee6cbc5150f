"""`Lanes` as a Numba type, so that a kernel can load, hold and store a block of values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numpy.typing import DTypeLike, NDArray

from rayident.compiled.cache import CPU_FEATURES, routine
from rayident.compiled.lanes import FLOAT64, INT32, Lanes, broadcast, fma, read, where, write

# Eight registers of float32: enough independent work to hide latencies, few enough to leave room for temporaries.
WIDEST_BLOCK = 128
BLOCK_ROWS = WIDEST_BLOCK if "+avx512f" in CPU_FEATURES else WIDEST_BLOCK // 2
_CACHE_LINE = 64
_DOT_LANES = 32


class Block(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Block({dtype}, {width})")


@register_model(Block)
class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, block: Block) -> None:
        super().__init__(manager, block, ir.VectorType(manager.lookup(block.dtype).get_value_type(), block.width))


def traced(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let kernels call a function that emits vector code. `result_type` maps the arguments' Numba types to its own.

    The function gets the IR builder first; then blocks as `Lanes`, arrays as pointers to their first element,
    and other values as they are. A constant integer's value is its `constant`.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        class Template(AbstractTemplate):  # type: ignore[misc]
            key = function
            prefer_literal = True

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return result_type(*arguments)(*arguments)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def unwrap(kind: Any, value: Any) -> Any:
                if isinstance(kind, Block):
                    return Lanes(builder, value)
                if isinstance(kind, types.IntegerLiteral):
                    return value.type(kind.literal_value)
                return (
                    context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                )

            result = function(builder, *map(unwrap, signature.args, values))
            return (
                context.get_dummy_value() if result is None else result.value if isinstance(result, Lanes) else result
            )

        infer_global(function, types.Function(Template))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def like_first(block: Block, *_: Any) -> Block:
    return block


@traced(lambda array, index, width: Block(array.dtype, width.literal_value))
def load(builder: Any, array: Any, index: Any, width: Any) -> Lanes:
    """`width` values of a contiguous array, from a flat index on. Bounds are not checked."""
    return read(builder, builder.gep(array, [index]), ir.VectorType(array.type.pointee, width.constant))


@traced(lambda *_: types.none)
def store(builder: Any, array: Any, index: Any, block: Lanes) -> None:
    write(builder.gep(array, [index]), block)


@traced(lambda number, width: Block(number, width.literal_value))
def repeat(builder: Any, number: Any, width: Any) -> Lanes:
    return broadcast(builder, number, width.constant)


def within(block: Lanes, first: Any, last: Any) -> Lanes:
    """A mask of the lanes from `first` to `last`."""
    builder = block.builder
    positions = Lanes(builder, ir.Constant(ir.VectorType(INT32, block.width), list(range(block.width))))
    first, last = (broadcast(builder, builder.trunc(lane, INT32), block.width) for lane in (first, last))
    return (positions >= first) & (positions <= last)


@traced(like_first)
def keep_first(builder: Any, block: Lanes, count: Any) -> Lanes:
    """The block with zeros from lane `count` on."""
    return where(within(block, count, count.type(block.width)), 0.0, block)


@traced(like_first)
def add_products(builder: Any, sums: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """sums + a*b in float64, where products of float32 values are exact."""
    return fma(a.to(FLOAT64), b.to(FLOAT64), sums)


@traced(lambda block: block.dtype)
def total(builder: Any, block: Lanes) -> Any:
    return block.total()


@traced(lambda *_: types.intp)
def address(builder: Any, array: Any, index: Any) -> Any:
    return builder.ptrtoint(builder.gep(array, [index]), cgutils.intp_t)


@routine
def dot(a: NDArray[np.float32], a_start: int, b: NDArray[np.float32], b_start: int, rows: int) -> float:
    """The sum of products in float64, from flat indices on. `a` must be zero from `rows` to the end of the block."""
    sums = repeat(0.0, _DOT_LANES)
    for row in range(0, rows, _DOT_LANES):
        sums = add_products(sums, load(a, a_start + row, _DOT_LANES), load(b, b_start + row, _DOT_LANES))
    return total(sums)


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, since a vector that straddles two costs twice as much to load."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
