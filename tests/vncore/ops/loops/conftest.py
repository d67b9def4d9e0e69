"""Every loop of these tests is built with a check on each read and write."""

import ctypes
import functools
import math

import pytest
import torch
from llvmlite import ir

from vncore.ops.loops import launch
from vncore.ops.loops.language import BUILDER, LONG, Array, Value, when

STRAYED = ctypes.c_int64()
checked_loops = functools.cache(launch._built.__wrapped__)


class CheckedArray(Array):
    def __init__(self, pointer, element, shape):
        super().__init__(pointer, element, shape)
        self.size = math.prod(shape)

    def prefetch(self, indices):
        pass

    def _place(self, indices):
        place, kind = super()._place(indices)
        builder, start = BUILDER.get(), Value(place.operands[1])
        if isinstance(self.size, Value):  # not the list of the arguments themselves
            with when((start < 0) | (start + getattr(kind, "count", 1) > self.size)):
                builder.store(LONG(1), builder.inttoptr(LONG(ctypes.addressof(STRAYED)), ir.PointerType()))
        return place, kind


@pytest.fixture(autouse=True)
def strayed(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(launch, "Array", CheckedArray)
    monkeypatch.setattr(launch, "_built", checked_loops)
    STRAYED.value = 0
    yield STRAYED
    assert not STRAYED.value, "a loop went outside its tensor"
