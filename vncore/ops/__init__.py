"""Fast paths beneath the toolkit: search, assignment, the fused activation and Triton kernels."""
