"""Metrics, the callbacks that run them, and their pictures."""
