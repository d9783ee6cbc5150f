"""SIMD values for writing vector code as ordinary Python arithmetic.

A function over `Lanes` runs once, while Numba compiles, and each operation in it emits one vector instruction. Unlike a
loop left to the auto-vectoriser, the result stays in registers from one operation to the next.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

FLOAT32, FLOAT64, INT32, INT64 = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)
Operand: TypeAlias = "Lanes | float"


@dataclass(frozen=True)
class Lanes:
    """A vector of floats, integers or truth values. Numbers that meet one are broadcast to its type."""

    builder: Any
    value: Any

    @property
    def element(self) -> Any:
        return self.value.type.element

    @property
    def width(self) -> int:
        return self.value.type.count

    @property
    def is_single(self) -> bool:
        return self.element == FLOAT32

    def full(self, other: Operand) -> Lanes:
        return other if isinstance(other, Lanes) else self._wrap(ir.Constant(self.value.type, [other] * self.width))

    def to(self, element: Any) -> Lanes:
        """Convert the numbers to another float type."""
        if element == self.element:
            return self
        convert = self.builder.fpext if element == FLOAT64 else self.builder.fptrunc
        return self._wrap(convert(self.value, ir.VectorType(element, self.width)))

    def bits(self) -> Lanes:
        return self._reinterpret(INT32 if self.is_single else INT64)

    def from_bits(self) -> Lanes:
        return self._reinterpret(FLOAT32 if self.element == INT32 else FLOAT64)

    def intrinsic(self, name: str, *others: Operand) -> Lanes:
        """Apply one of LLVM's element-wise intrinsics."""
        values = [self.value, *(self.full(other).value for other in others)]
        return self._wrap(call(self.builder, f"llvm.{name}.{self._suffix}", self.value.type, values))

    def any(self) -> Any:
        packed = self.builder.bitcast(self.value, ir.IntType(self.width))
        return self.builder.icmp_unsigned("!=", packed, packed.type(0))

    def total(self) -> Any:
        """The sum of the lanes, added pairwise."""
        name = f"llvm.vector.reduce.fadd.{self._suffix}"
        return call(self.builder, name, self.element, [self.element(-0.0), self.value], fastmath=("reassoc",))

    def _wrap(self, value: Any) -> Lanes:
        return Lanes(self.builder, value)

    def _reinterpret(self, element: Any) -> Lanes:
        return self._wrap(self.builder.bitcast(self.value, ir.VectorType(element, self.width)))

    @property
    def _suffix(self) -> str:
        return f"v{self.width}{self.element.intrinsic_name}"

    def _emit(self, instruction: str, other: Operand) -> Lanes:
        return self._wrap(getattr(self.builder, instruction)(self.value, self.full(other).value))

    def _arithmetic(self, instruction: str, other: Operand) -> Lanes:
        return self._emit(instruction if isinstance(self.element, ir.IntType) else f"f{instruction}", other)

    def _compare(self, relation: str, other: Operand) -> Lanes:
        compare = self.builder.icmp_signed if isinstance(self.element, ir.IntType) else self.builder.fcmp_ordered
        return self._wrap(compare(relation, self.value, self.full(other).value))

    def equals(self, other: Operand) -> Lanes:
        return self._compare("==", other)

    def __lt__(self, other: Operand) -> Lanes:
        return self._compare("<", other)

    def __le__(self, other: Operand) -> Lanes:
        return self._compare("<=", other)

    def __gt__(self, other: Operand) -> Lanes:
        return self._compare(">", other)

    def __ge__(self, other: Operand) -> Lanes:
        return self._compare(">=", other)

    def __add__(self, other: Operand) -> Lanes:
        return self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Lanes:
        return self._arithmetic("sub", other)

    def __rsub__(self, other: float) -> Lanes:
        return self.full(other) - self

    def __mul__(self, other: Operand) -> Lanes:
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> Lanes:
        return self._emit("fdiv", other)

    def __rtruediv__(self, other: float) -> Lanes:
        return self.full(other) / self

    def __neg__(self) -> Lanes:
        return self._wrap(self.builder.fneg(self.value))

    def __abs__(self) -> Lanes:
        return self.intrinsic("fabs")

    def __and__(self, other: Lanes | int) -> Lanes:
        return self._emit("and_", other)

    def __or__(self, other: Lanes) -> Lanes:
        return self._emit("or_", other)

    def __xor__(self, other: Lanes) -> Lanes:
        return self._emit("xor", other)

    def __invert__(self) -> Lanes:
        return self._emit("xor", 1)

    def __lshift__(self, places: int) -> Lanes:
        return self._emit("shl", places)

    def __rshift__(self, places: int) -> Lanes:
        return self._emit("ashr", places)


def call(builder: Any, name: str, returns: Any, values: Sequence[Any], **options: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values, **options)


def where(mask: Lanes, chosen: Operand, otherwise: Operand) -> Lanes:
    typed = chosen if isinstance(chosen, Lanes) else otherwise
    assert isinstance(typed, Lanes), "one branch must be Lanes"
    return Lanes(mask.builder, mask.builder.select(mask.value, typed.full(chosen).value, typed.full(otherwise).value))


def fma(a: Lanes, b: Operand, c: Operand) -> Lanes:
    """a*b + c, rounded once."""
    return a.intrinsic("fma", b, c)


def if_any(mask: Lanes, usual: Lanes, repaired: Callable[[], Lanes]) -> Lanes:
    """`usual`, with the masked lanes taken from slow code that only runs when there are any."""
    builder, before = mask.builder, mask.builder.block
    with builder.if_then(mask.any(), likely=False):
        mixed, inside = where(mask, repaired(), usual), builder.block
    merged = builder.phi(usual.value.type)
    merged.add_incoming(usual.value, before)
    merged.add_incoming(mixed.value, inside)
    return Lanes(builder, merged)


def libm(name: str, *arguments: Lanes) -> Lanes:
    """Call the C library's float64 function on each lane in turn."""
    builder, first = arguments[0].builder, arguments[0]
    spilled = [cgutils.alloca_once(builder, ir.VectorType(FLOAT64, first.width), zfill=False) for _ in arguments]
    for slot, argument in zip(spilled, arguments, strict=True):
        builder.store(argument.to(FLOAT64).value, slot)
    with cgutils.for_range(builder, INT32(first.width)) as loop:
        lanes = [builder.gep(builder.bitcast(slot, FLOAT64.as_pointer()), [loop.index]) for slot in spilled]
        value = call(builder, name, FLOAT64, [builder.load(lane) for lane in lanes])
        builder.store(value, lanes[0])
    return Lanes(builder, builder.load(spilled[0])).to(first.element)


def read(builder: Any, pointer: Any, vector: Any) -> Lanes:
    return Lanes(builder, builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1))


def write(pointer: Any, lanes: Lanes) -> None:
    lanes.builder.store(lanes.value, lanes.builder.bitcast(pointer, lanes.value.type.as_pointer()), align=1)


def broadcast(builder: Any, scalar: Any, width: int) -> Lanes:
    blank = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first_lane_everywhere = ir.Constant(ir.VectorType(INT32, width), None)
    return Lanes(
        builder, builder.shuffle_vector(builder.insert_element(blank, scalar, INT32(0)), blank, first_lane_everywhere)
    )
