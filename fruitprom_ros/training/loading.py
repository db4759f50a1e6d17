"""Batches of augmented pictures, made by other processes if a GPU would otherwise wait."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset


def batches(
    pictures: Dataset[Any],
    indices: Iterable[list[int]],
    device: torch.device,
    collate: Callable[[list[Any]], Any] | None = None,
) -> Iterable[Any]:
    on_gpu = device.type == "cuda"
    return DataLoader(
        pictures,
        batch_sampler=indices,
        collate_fn=collate,
        num_workers=min(torch.get_num_threads(), 8) if on_gpu else 0,
        pin_memory=on_gpu,
    )
