"""RIST: which point of one shape corresponds to which point of another."""
