"""Checkpoints, their migrations, and the shipped models."""
