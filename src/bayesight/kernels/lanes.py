"""Explicit float32 vectors for numba, which LLVM lowers to AVX2, AVX-512 or NEON.

A `Lanes` value holds `LANES` floats and supports `+ - * /` with another one or with a scalar.
Arrays are two-dimensional with contiguous rows, and nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic as _numba_intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _numba_intrinsic

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
# Four accumulators must fit the register file and still hide the latency of a multiply-add.
LANES = 64 if "+avx512f" in _FEATURES else 16

_INT32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT32, LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_FLOAT_POINTER = ir.FloatType().as_pointer()
_FUSE = ("contract",)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


lanes = Lanes()


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


register_model(Lanes)(_LanesModel)


def _broadcast(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, LANES)
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == lanes:
        return value
    return _broadcast(builder, context.cast(builder, value, kind, types.float32))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    item = cgutils.get_item_pointer(context, builder, kind, array, args[1:3])
    return builder.bitcast(
        item, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


def _convert(builder: Any, vector: Any, dtype: Any, target: Any) -> Any:
    if isinstance(dtype, types.Integer):
        return (builder.sitofp if dtype.signed else builder.uitofp)(vector, target)
    if vector.type == target:
        return vector
    return (builder.fpext if target == _DOUBLES else builder.fptrunc)(vector, target)


def _elementwise(emit: Callable[..., Any], *kinds: Any, returns: Any = lanes) -> Any:
    """The typing and code of an operation whose scalar arguments are broadcast."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(signature.args, args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, kind, arg) for kind, arg in pairs))

    return returns(*kinds), generate


def _llvm(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + LANES]`, from any numeric dtype."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = builder.load(_address(context, builder, signature, args), align=1)
        return _convert(builder, stored, array.dtype, _FLOATS)

    return lanes(array, types.intp, types.intp), generate


@intrinsic
def element(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column]` of a float32 array in every lane, with no test for negative indices."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.bitcast(_address(context, builder, signature, args), _FLOAT_POINTER)
        return _broadcast(builder, builder.load(first))

    return lanes(array, types.intp, types.intp), generate


@intrinsic
def load_standardised(_: Any, array: Any, row: Any, column: Any, centre: Any, scale: Any) -> Any:
    """`(load(...) - centre) * scale`, in double precision where float32 cannot hold the input.

    `centre` must be exactly a float32 value for the narrow dtypes to give the same answer.
    """
    narrow = array.dtype.bitwidth <= 16 or array.dtype == types.float32
    working, precision = (_FLOATS, types.float32) if narrow else (_DOUBLES, types.float64)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = builder.load(_address(context, builder, signature, args), align=1)
        values = _convert(builder, stored, array.dtype, working)
        offset, factor = (
            _broadcast(builder, context.cast(builder, arg, types.float64, precision))
            for arg in args[3:]
        )
        scaled = builder.fmul(builder.fsub(values, offset), factor)
        return _convert(builder, scaled, precision, _FLOATS)

    return lanes(array, types.intp, types.intp, types.float64, types.float64), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """Write to `array[row, column : column + LANES]`: float32, or integers by truncation."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector = _address(context, builder, signature, args), args[3]
        if isinstance(array.dtype, types.Integer):
            vector = builder.fptosi(vector, _INTS)
            if array.dtype.bitwidth < 32:
                narrow = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
                vector = builder.trunc(vector, narrow)
        builder.store(vector, address, align=1)

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A scalar in every lane."""
    return _elementwise(lambda builder, vector: vector, value)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a < b, then, otherwise)`."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _elementwise(emit, a, b, then, otherwise)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The lesser in each lane, and `b` where either is NaN."""
    return _elementwise(lambda ir, a, b: ir.select(ir.fcmp_ordered("<", a, b), a, b), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater in each lane, and `b` where either is NaN."""
    return _elementwise(lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), a, b), a, b)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _elementwise(lambda builder, a: _llvm(builder, "fabs", a), a)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _elementwise(lambda builder, a: _llvm(builder, "sqrt", a), a)


@intrinsic
def all_less(_: Any, a: Any, b: Any) -> Any:
    """`np.all(a < b)`."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
        return builder.icmp_signed("==", bits, ir.IntType(LANES)(-1))

    return _elementwise(emit, a, b, returns=types.boolean)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum over lanes, as a tree: a scalar loop here would cost more than the work itself."""

    def emit(builder: Any, vector: Any) -> Any:
        half = LANES // 2
        while half:
            upper = _INTS([(lane + half) % LANES for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, upper))
            half //= 2
        return builder.extract_element(vector, _INT32(0))

    return _elementwise(emit, a, returns=types.float32)


def _constant(builder: Any, value: float) -> Any:
    return _broadcast(builder, ir.FloatType()(value))


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """Horner's rule, highest power first."""
    value = _constant(builder, coefficients[0])
    for coefficient in coefficients[1:]:
        product = builder.fmul(value, x, flags=_FUSE)
        value = builder.fadd(product, _constant(builder, coefficient), flags=_FUSE)
    return value


_LN2 = 0.6931471805599453
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127


@intrinsic
def exp(_: Any, x: Any) -> Any:
    """e**x for x up to 88, within 1e-6 (1 + |x| / 10) relative; 0 below -87 and for NaN."""

    def emit(builder: Any, x: Any) -> Any:
        powers = builder.fmul(x, _constant(builder, 1 / _LN2))
        whole = _llvm(builder, "rint", powers)
        rest = builder.fmul(builder.fsub(powers, whole), _constant(builder, _LN2))
        series = _polynomial(builder, rest, [1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1, 1])
        exponent = builder.add(builder.fptosi(whole, _INTS), _INTS([_EXPONENT_BIAS] * LANES))
        scale = builder.bitcast(builder.shl(exponent, _INTS([_MANTISSA_BITS] * LANES)), _FLOATS)
        normal = builder.fcmp_ordered(">", x, _constant(builder, -87))
        return builder.select(normal, builder.fmul(series, scale), _constant(builder, 0))

    return _elementwise(emit, x)


@intrinsic
def log(_: Any, x: Any) -> Any:
    """The natural logarithm of positive, normal floats, to float32 rounding."""

    def emit(builder: Any, x: Any) -> Any:
        # x = m 2**e with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh((m - 1) / (m + 1)).
        sqrt_half, shift = _INTS([0x3F3504F3] * LANES), _INTS([_MANTISSA_BITS] * LANES)
        bits = builder.bitcast(x, _INTS)
        exponent = builder.ashr(builder.sub(bits, sqrt_half), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), _FLOATS)
        one = _constant(builder, 1)
        ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / 7, 2 / 5, 2 / 3, 2])
        whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _constant(builder, _LN2))
        return builder.fadd(builder.fmul(series, ratio), whole)

    return _elementwise(emit, x)


@intrinsic
def rough_log(_: Any, x: Any) -> Any:
    """The natural logarithm of positive, normal floats to within 0.03, read off their bits."""

    def emit(builder: Any, x: Any) -> Any:
        bits = builder.sitofp(builder.bitcast(x, _INTS), _FLOATS)
        return _polynomial(builder, bits, [_LN2 / 2**_MANTISSA_BITS, 0.03 - _EXPONENT_BIAS * _LN2])

    return _elementwise(emit, x)


def _define_operator(instruction: str, *operators: Any) -> None:
    """Lowered in place: with `overload`, each pair of types would be a function to compile."""
    _, generate = _elementwise(lambda ir, a, b: getattr(ir, instruction)(a, b, flags=_FUSE))
    for each in operators:
        type_callable(each)(lambda _: lambda a, b: lanes if lanes in (a, b) else None)
        for kinds in (Lanes, Lanes), (Lanes, types.Any), (types.Any, Lanes):
            lower_builtin(each, *kinds)(generate)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)
