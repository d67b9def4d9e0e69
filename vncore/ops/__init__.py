"""Fast paths beneath the toolkit: search, assignment, the fused activation, a GPU's kernels and a CPU's loops."""
