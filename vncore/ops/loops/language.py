"""What a loop is written in. Its Python runs once, and each operation on a `Value` adds an instruction to the loop.

So Python's own `if` and `for` are settled while the loop is built, and `when` and `steps` while it runs.
Nothing checks an index.
"""

import copy
import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, NamedTuple

from llvmlite import ir

from vncore.ops.linear import HAS_AVX512

WIDTH = 16 if HAS_AVX512 else 8
"""How many float32 numbers a vector should hold."""
FLOAT, LONG, INT = ir.FloatType(), ir.IntType(64), ir.IntType(32)
BUILDER: ContextVar[ir.IRBuilder] = ContextVar("builder")
_FUSED = ("contract",)
_ESTIMATED = ("afn", "arcp", "ninf", "contract", "reassoc")
"""Allows the processor's estimate and one Newton step, which is right to about the last bit but one."""


def _element(kind: Any) -> Any:
    return getattr(kind, "element", kind)


def _vector_of(element: Any, width: int) -> Any:
    # For ARM, LLVM aborts on the root of a vector of one.
    return ir.VectorType(element, width) if width > 1 else element


def _as(kind: Any, value: Any) -> Any:
    """A number or a `Value` as an instruction's operand of that type. A scalar fills every lane."""
    if not isinstance(value, Value):
        return kind(value)
    raw, builder = value.raw, BUILDER.get()
    if raw.type == kind:
        return raw
    if _element(kind) == INT:
        raw = builder.trunc(raw, INT)
    first = builder.insert_element(kind(ir.Undefined), raw, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, kind.count)(None))


def _operands(*values: Any) -> list[Any]:
    kinds = [value.type for value in values if isinstance(value, Value)]
    kind = max(kinds, key=lambda kind: isinstance(kind, ir.VectorType))
    return [_as(kind, value) for value in values]


def _arithmetic(for_integers: str, for_floats: str = "", reflected: bool = False) -> Any:
    def method(self: "Value", other: Any) -> "Value":
        first, second = _operands(other, self) if reflected else _operands(self, other)
        if _element(first.type) == FLOAT:
            return Value(getattr(BUILDER.get(), for_floats)(first, second, flags=_FUSED))
        return Value(getattr(BUILDER.get(), for_integers)(first, second))

    return method


def _comparison(symbol: str) -> Any:
    def method(self: "Value", other: Any) -> "Value":
        builder = BUILDER.get()
        compare = builder.fcmp_ordered if _element(self.type) == FLOAT else builder.icmp_signed
        return Value(compare(symbol, *_operands(self, other)))

    return method


class Value:
    """A float32, an integer or a truth value, or a vector of them. Its methods are named as a tensor's."""

    def __init__(self, raw: Any) -> None:
        self._raw, self.type = raw, raw.type

    @property
    def raw(self) -> Any:
        return self._raw

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", reflected=True)
    __floordiv__, __mod__ = _arithmetic("sdiv"), _arithmetic("srem")
    __and__, __or__ = _arithmetic("and_"), _arithmetic("or_")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("ashr")
    __rlshift__ = _arithmetic("shl", reflected=True)
    __lt__, __le__, __gt__, ne = map(_comparison, ["<", "<=", ">", "!="])

    def __bool__(self) -> bool:
        raise TypeError("a value is not known while its loop is built: use `when` or `where`")

    def where(self, condition: "Value", other: Any) -> "Value":
        return Value(BUILDER.get().select(condition.raw, *_operands(self, other)))

    def minimum(self, other: Any) -> "Value":
        """`other` where this is NaN."""
        return self.where(self < other, other)

    def reciprocal(self) -> "Value":
        return Value(BUILDER.get().fdiv(self.type(1.0), self.raw, flags=_ESTIMATED))

    def rsqrt(self) -> "Value":
        return self._intrinsic("sqrt", flags=_ESTIMATED).reciprocal()

    def _intrinsic(self, name: str, *more: Any, flags: tuple[str, ...] = ()) -> "Value":
        builder, operands = BUILDER.get(), [self.raw, *more]
        suffix = (f"v{self.type.count}" if hasattr(self.type, "count") else "") + _element(self.type).intrinsic_name
        signature = ir.FunctionType(self.type, [operand.type for operand in operands])
        function = builder.module.declare_intrinsic(f"llvm.{name}.{suffix}", fnty=signature)
        return Value(builder.call(function, operands, fastmath=flags))

    def bits(self) -> "Value":
        """Of a float or of a vector of truth values, as an integer."""
        builder = BUILDER.get()
        return Value(builder.zext(builder.bitcast(self.raw, ir.IntType(getattr(self.type, "count", 32))), LONG))

    def as_float(self) -> "Value":
        """The float with this integer's lowest 32 bits."""
        builder = BUILDER.get()
        return Value(builder.bitcast(builder.trunc(self.raw, INT), FLOAT))

    def long(self) -> "Value":
        return Value(BUILDER.get().fptosi(self.raw, LONG))

    def least_lane(self) -> "Value":
        """Of a vector with no NaN."""
        least, count = self, self.type.count
        for shift in (count >> level for level in range(1, count.bit_length())):
            places = ir.VectorType(INT, count)([place ^ shift for place in range(count)])
            least = least.minimum(Value(BUILDER.get().shuffle_vector(least.raw, least.raw, places)))
        return least.lane(0)

    def lowest_bit(self) -> "Value":
        return self._intrinsic("cttz", ir.IntType(1)(1))

    def lane(self, place: Any) -> "Value":
        builder = BUILDER.get()
        found = builder.extract_element(self.raw, _as(LONG, place))
        return Value(builder.sext(found, LONG) if found.type == INT else found)

    def after(self, previous: "Value") -> "Value":
        """Each lane moved up by one, with the last of `previous` in the first."""
        count = self.type.count
        places = ir.VectorType(INT, count)(list(range(count - 1, 2 * count - 1)))
        return Value(BUILDER.get().shuffle_vector(previous.raw, self.raw, places))


def vector(values: Any, width: int = WIDTH, kind: Any = FLOAT) -> Value:
    """From a number, a list of them, or a scalar `Value`."""
    return Value(_as(_vector_of(kind, width), values))


class Variable(Value):
    """A value that may change from step to step."""

    def __init__(self, first: Value) -> None:
        with BUILDER.get().goto_entry_block():
            self.type, self._place = first.type, BUILDER.get().alloca(first.type)
        self.set(first)

    @property
    def raw(self) -> Any:
        return BUILDER.get().load(self._place, typ=self.type)

    def set(self, value: Any) -> None:
        BUILDER.get().store(_as(self.type, value), self._place)

    def add(self, value: Any) -> None:
        self.set(self + value)


class Lanes(NamedTuple):
    """As an array's last index: a vector of consecutive numbers."""

    start: Any = 0
    width: int = WIDTH

    def moved(self, offset: Any) -> "Lanes":
        return Lanes(self.start + offset, self.width)


class Array:
    """A contiguous tensor. It takes an index for each axis."""

    def __init__(self, pointer: Any, element: Any, shape: tuple[Any, ...]) -> None:
        self._pointer, self._element, self.shape = pointer, element, shape
        self._start: Any = 0

    def view(self, *shape: Any) -> "Array":
        """Sizes that are plain numbers become fixed offsets. The first is never used."""
        view = copy.copy(self)
        view.shape = shape
        return view

    def part(self, *indices: Any) -> "Array":
        """The array under these first indices."""
        part = self.view(*self.shape[len(indices) :])
        part._start = self._offset([*indices, *[0] * len(part.shape)])
        return part

    def _offset(self, indices: list[Any]) -> Any:
        axes = zip(indices, self.shape, strict=True)
        return self._start + functools.reduce(lambda total, axis: total * axis[1] + axis[0], axes, 0)

    def _place(self, indices: Any) -> tuple[Any, Any]:
        *indices, last = indices if type(indices) is tuple else (indices,)
        kind = _vector_of(self._element, last.width) if isinstance(last, Lanes) else self._element
        offset = self._offset([*indices, last.start if isinstance(last, Lanes) else last])
        return BUILDER.get().gep(self._pointer, [_as(LONG, offset)], source_etype=self._element), kind

    def __getitem__(self, indices: Any) -> Value:
        place, kind = self._place(indices)
        return Value(BUILDER.get().load(place, align=4, typ=kind))

    def __setitem__(self, indices: Any, value: Any) -> None:
        place, kind = self._place(indices)
        BUILDER.get().store(_as(kind, value), place, align=4)

    def prefetch(self, indices: Any) -> None:
        """Start to load that place into the cache. It may lie outside the array."""
        builder, (place, _) = BUILDER.get(), self._place(indices)
        signature = ir.FunctionType(ir.VoidType(), [place.type, INT, INT, INT])
        reading, keep_near, data = INT(0), INT(3), INT(1)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature), [place, reading, keep_near, data]
        )


def when(condition: Value) -> AbstractContextManager:
    return BUILDER.get().if_then(condition.raw)


def _while(condition: Any) -> Iterator[None]:
    builder = BUILDER.get()
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().raw, body, after)
    builder.position_at_end(body)
    yield
    builder.branch(test)
    builder.position_at_end(after)


def steps(start: Any, stop: Any, step: Any = 1) -> Iterator[Value]:
    """`range`, for a running loop. Its body must not `break`."""
    counter = Variable(Value(_as(LONG, start)))
    for _ in _while(lambda: counter < stop):
        yield Value(counter.raw)
        counter.add(step)


def set_bits(mask: Value) -> Iterator[Value]:
    """The places of an integer's bits that are 1, from the lowest."""
    left = Variable(mask)
    for _ in _while(lambda: left.ne(0)):
        yield left.lowest_bit()
        left.set(left & (left - 1))
