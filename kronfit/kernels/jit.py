"""The decorators that define kernels, and the intrinsics that kernels share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from kronfit.kernels.dispatcher import KernelDispatcher

LANES = 8  # The vector width of `add_lanes` and `dot_lane_differences`.

# numba inherits an unset flag from whichever caller compiles the kernel first.
_DEFAULT_FLAGS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,
    "forceinline": False,
    "no_cfunc_wrapper": True,
}


def _create_kernel[Function: Callable[..., Any]](function: Function, **flags: Any) -> Function:
    return cast("Function", KernelDispatcher(function, targetoptions=_DEFAULT_FLAGS | flags))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, and is cached on disk."""
    return _create_kernel(function, _nrt=True)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Define a kernel whose floating-point operations may be reassociated, so that its sums vectorize."""
    return _create_kernel(function, _nrt=True, fastmath={"reassoc", "contract", "arcp", "nsz"})


def hot_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Define a kernel without reference counting. It must not allocate arrays."""
    return _create_kernel(function, _nrt=False)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Define a kernel that is inlined into each of its callers."""
    return _create_kernel(function, forceinline=True)


if TYPE_CHECKING:

    def popcount(value: Any) -> int: ...

    def add_lanes(total: Any, total_start: Any, terms: Any, terms_start: Any) -> None: ...

    def dot_lane_differences(
        terms: Any, first_start: Any, second_start: Any, factors: Any, factors_start: Any
    ) -> Any: ...

    def prefetch(array: Any, index: Any) -> None: ...

else:

    @intrinsic
    def popcount(_, value):
        """Return the number of set bits of the integer `value`."""
        return value(value), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])

    def _emit_element_pointer(context, builder, array_type, array, index):
        """Return a pointer to the element of `array` at the flat `index`."""
        return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])

    def _emit_vector_pointer(context, builder, array_type, array, index):
        pointer = _emit_element_pointer(context, builder, array_type, array, index)
        return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, LANES).as_pointer())

    @intrinsic
    def add_lanes(_, total, total_start, terms, terms_start):
        """Add `LANES` elements of the int16 or float32 array `terms` to the float32 array `total`."""

        def emit_code(context, builder, signature, arguments):
            target = _emit_vector_pointer(context, builder, total, *arguments[:2])
            addend = builder.load(_emit_vector_pointer(context, builder, terms, *arguments[2:]), align=2)
            if terms.dtype == numba.int16:
                addend = builder.sitofp(addend, target.type.pointee)
            builder.store(builder.fadd(builder.load(target, align=4), addend), target, align=4)

        return numba.void(total, numba.int64, terms, numba.int64), emit_code

    @intrinsic
    def dot_lane_differences(_, terms, first_start, second_start, factors, factors_start):
        """Return the dot product of `LANES` float32 `factors` with the difference of two int32 ranges."""

        def emit_code(context, builder, signature, arguments):
            first, second, weights = (
                builder.load(_emit_vector_pointer(context, builder, *operand), align=4)
                for operand in (
                    (terms, arguments[0], arguments[1]),
                    (terms, arguments[0], arguments[2]),
                    (factors, arguments[3], arguments[4]),
                )
            )
            vector = builder.fmul(builder.sitofp(builder.sub(first, second), weights.type), weights)
            while (width := vector.type.count // 2) > 0:  # A fixed order rounds alike on every processor.
                masks = (
                    ir.VectorType(cgutils.int32_t, width)(list(range(start, start + width)))
                    for start in (0, width)
                )
                vector = builder.fadd(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))
            return builder.extract_element(vector, cgutils.int32_t(0))

        return numba.float32(terms, numba.int64, numba.int64, factors, numba.int64), emit_code

    @intrinsic
    def prefetch(_, array, index):
        """Start loading `array.flat[index]` into the CPU cache."""

        def emit_code(context, builder, signature, arguments):
            pointer = _emit_element_pointer(context, builder, array, *arguments)
            address = builder.bitcast(pointer, cgutils.voidptr_t)
            function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
            function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
            # The constants select a read, the highest temporal locality and the data cache.
            builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

        return numba.void(array, numba.int64), emit_code
