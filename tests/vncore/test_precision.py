import pytest
import torch

from vncore.precision import uncompiled, without_tf32


def test_tf32_is_off_inside_and_as_the_caller_set_it_afterwards():
    def settings():
        return torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.conv.fp32_precision

    torch.set_float32_matmul_precision("high")
    try:
        with pytest.raises(KeyError), without_tf32():
            assert settings() == ("ieee", "ieee")
            raise KeyError
        assert settings() == ("tf32", "tf32")
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")


def test_the_compiler_calls_an_uncompiled_function_without_tracing_it():
    compiling = uncompiled(lambda: torch.compiler.is_compiling())
    assert torch.compile(lambda x: (x + 1, compiling()), backend="eager")(torch.ones(1))[1] is False
