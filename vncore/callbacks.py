"""Mounts a checkout's `callbacks/` as `vncore.callbacks`, which is where the wheel holds it."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1] / "callbacks")]
