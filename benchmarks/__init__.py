"""Times our code beside the literal formulation of `tests/literal`. Run `python -m benchmarks` in the checkout."""
