"""Mounts a checkout's `datamodules/` as `vncore.datamodules`, which is where the wheel holds it."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1] / "datamodules")]
