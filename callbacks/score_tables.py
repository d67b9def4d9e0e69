"""The score of each shape and of each pair, as CSV files."""

from typing import NamedTuple

import numpy as np
import torch
import torch.distributed
from lightning.pytorch import Trainer
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from vncore.io.atomic import writing_atomically
from vncore.io.output import write_csv
from vncore.training.scoring import shape_data

from .destinations import run_folder


class ScoreRows(NamedTuple):
    table: str
    category: str
    keys: dict[str, Tensor]
    """The columns that say what was scored, as rows of the split."""
    scores: dict[str, Tensor]


def write_score_tables(trainer: Trainer, split: str, records: list[ScoreRows]) -> None:
    """Every process calls this with its own records, and the first one writes them all."""
    records = move_data_to_device(records, torch.device("cpu"))
    if trainer.world_size > 1:
        gathered: list = [None] * trainer.world_size
        torch.distributed.all_gather_object(gathered, records)
        records = [rows for own in gathered for rows in own]
    if not trainer.is_global_zero:
        return
    data = shape_data(trainer)
    ids = np.array(data.splits[split].ids) if data else None
    for table in dict.fromkeys(rows.table for rows in records):
        columns = _joined([rows for rows in records if rows.table == table], ids)
        with writing_atomically(run_folder(trainer) / f"{split}_{table}.csv") as scratch:
            write_csv(scratch, columns)


def _joined(records: list[ScoreRows], ids: np.ndarray | None) -> dict[str, np.ndarray]:
    """One row for each key, in the split's order. A score that was not measured is NaN."""
    keys = [np.stack([values.numpy() for values in rows.keys.values()], axis=1) for rows in records]
    unique, places = np.unique(np.concatenate(keys), axis=0, return_inverse=True)
    names = np.array([rows.category for rows in records])
    columns = {"category": np.empty(len(unique), names.dtype)}
    columns |= {name: rows if ids is None else ids[rows] for name, rows in zip(records[0].keys, unique.T, strict=True)}
    for rows, own in zip(records, np.split(places.ravel(), np.cumsum([len(part) for part in keys])), strict=False):
        columns["category"][own] = rows.category
        for name, values in rows.scores.items():
            if name not in columns:
                columns[name] = np.full(len(unique), np.nan)
            columns[name][own] = values.double().numpy()
    return columns
