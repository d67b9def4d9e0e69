import numpy  # noqa: F401  (loads the library that is limited)
import pytest
from threadpoolctl import threadpool_limits

from vncore.inference.blas import _openblas, on_one_thread


def thread_counts():
    return {library["num_threads"] for library in _openblas().info()}


@pytest.mark.skipif(not thread_counts(), reason="NumPy does not use OpenBLAS here")
def test_the_limit_holds_inside_and_the_users_own_comes_back():
    with threadpool_limits(2, user_api="blas"):
        assert on_one_thread(thread_counts)() == {1}
        assert thread_counts() == {2}
