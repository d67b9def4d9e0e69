"""NumPy's threads spin long after a matrix product, and take the cores from torch's. So its products get one thread."""

import functools
from collections.abc import Callable

from threadpoolctl import ThreadpoolController


@functools.cache
def _openblas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")


def on_one_thread[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For NumPy code that runs between calls of a network."""

    @functools.wraps(function)
    def limited(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with _openblas().limit(limits=1):
            return function(*args, **kwargs)

    return limited
