"""Tests that go through every config or model. By default they take a few, and with `-m ""` all."""

import pytest


def sweep(names, *quick):
    assert set(quick) <= set(names)
    return [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in names]
