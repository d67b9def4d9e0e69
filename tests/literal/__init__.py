"""The papers' formulas as they are written, run on our networks' weights: the oracle, and the benchmarks' baseline."""
