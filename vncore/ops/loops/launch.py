"""From a function in `language` to machine code, which runs on torch's own threads."""

import ctypes
import functools
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import llvmlite.binding as llvm
import torch
from llvmlite import ir
from torch import Tensor

from vncore.ops.loops.language import BUILDER, FLOAT, LONG, Array, Value, steps

_ELEMENTS = {torch.float32: FLOAT, torch.int64: LONG}
_POINTER = ir.PointerType()
_BUILDING = threading.Lock()

# Part of torch's stable C interface. Threads of our own would compete with torch's, which spin between operations.
_parallel_for = ctypes.CDLL("torch_cpu" if sys.platform == "win32" else torch._C.__file__).torch_parallel_for
_parallel_for.argtypes = [ctypes.c_int64] * 3 + [ctypes.c_void_p, ctypes.c_char_p]


def loop(body: Callable[..., None]) -> Callable[..., None]:
    """`loop(body)(tasks, *arguments, **constants)` runs `body(task, *arguments, **constants)` for each of the tasks.

    An argument is a tensor, an integer, None, or a named tuple of tensors. Tensors that are written to must be
    contiguous. A loop is built for each combination of constants and of the arguments' types, not of their sizes.
    """

    def run(tasks: int, *arguments: Any, **constants: Any) -> None:
        numbers: list[int] = []
        held: list[Tensor] = []
        kinds = tuple([_describe(argument, numbers, held) for argument in arguments])
        _, address = _built(body, kinds, **constants)
        if _parallel_for(0, tasks, 1, address, struct.pack(f"{len(numbers)}q", *numbers)):
            raise RuntimeError(f"torch could not run {body.__name__}")

    return run


def _describe(argument: Any, numbers: list[int], held: list[Tensor]) -> Any:
    """The argument's kind. What the loop needs of it joins `numbers`, and a copy stays alive in `held`."""
    if argument is None:
        return None
    if isinstance(argument, int):
        numbers.append(argument)
        return int
    if isinstance(argument, tuple):
        return type(argument), *[_describe(part, numbers, held) for part in argument]
    if not argument.is_cpu:
        raise RuntimeError(f"expected all tensors on the CPU, but one is on {argument.device}")
    held.append(tensor := argument.contiguous())
    numbers.append(tensor.data_ptr())
    numbers += (shape := tensor.shape)
    return tensor.dtype, len(shape)


def _receive(kind: Any, numbers: Iterator[Value]) -> Any:
    """The reverse of `_describe`, inside the loop."""
    if kind is None or kind is int:
        return kind and next(numbers)
    if isinstance(kind[0], torch.dtype):
        if kind[0] not in _ELEMENTS:
            raise TypeError(f"expected all numbers in float32, but some are in {kind[0]}")
        pointer = BUILDER.get().inttoptr(next(numbers).raw, _POINTER)
        return Array(pointer, _ELEMENTS[kind[0]], tuple(next(numbers) for _ in range(kind[1])))
    return kind[0](*(_receive(part, numbers) for part in kind[1:]))


@functools.cache
def _built(body: Callable[..., None], kinds: tuple[Any, ...], **constants: Any) -> tuple[Any, int]:
    """The engine that owns the code, and the address of `run(first task, end, numbers)`."""
    with _BUILDING:
        module = ir.Module()
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [LONG, LONG, _POINTER]), "run")
        # llvmlite lists no attributes with values. Without this one, some processors take slow, exact roots.
        set.add(function.attributes, '"reciprocal-estimates"="vec-sqrtf,vec-divf"')
        builder = ir.IRBuilder(function.append_basic_block())
        BUILDER.set(builder)
        first, end, given = function.args
        numbers = (Array(given, LONG, (0,))[place] for place in count())
        arguments = [_receive(kind, numbers) for kind in kinds]
        for task in steps(Value(first), Value(end)):
            body(task, *arguments, **constants)
        builder.ret_void()
        engine = _machine_code(str(module))
        return engine, engine.get_function_address("run")


def _machine_code(text: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), jit=True)
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The loops are already vectorised and unrolled, so the lightest pipeline will do.
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    options.loop_vectorization = options.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
