"""Networks to and from model files. Nothing is unpickled, so a model file cannot run code."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fruitprom_ros.errors import InputError
from fruitprom_ros.models.card import (
    SECOND_OPINION,
    Architecture,
    ModelCard,
    read_second_opinion_settings,
)
from fruitprom_ros.models.dense import DenseDetector
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork


def build_network(
    architecture: Architecture, stage_count: int, pretrained: bool = False
) -> nn.Module:
    """A network from (B, 3, H, W) pixels to Predictions. `pretrained` gets an ImageNet backbone."""
    if architecture.is_dense:
        return DenseDetector(architecture.network, architecture.head, stage_count, pretrained)
    from fruitprom_ros.models.rtdetr import RtDetr  # transformers is an extra

    return RtDetr(architecture.network, architecture.head, stage_count, pretrained)


def load_model(path: Path) -> tuple[nn.Module, ModelCard]:
    card = ModelCard.read(path)
    network = build_network(card.architecture, len(card.scale.stages))
    weights = {k: v for k, v in load_file(path).items() if not k.startswith(SECOND_OPINION)}
    _fill(network, weights, path, card.architecture)
    return network.eval(), card


def load_second_opinion(path: Path) -> SecondOpinionNetwork:
    if not (settings := read_second_opinion_settings(path)):
        raise InputError(f"{path}: it has no second opinion")
    network = SecondOpinionNetwork(*settings)
    weights = {k: v for k, v in load_file(path).items() if k.startswith(SECOND_OPINION)}
    _fill(nn.ModuleDict({SECOND_OPINION: network}), weights, path, "a second opinion")
    return network


def save_model(
    path: Path, network: nn.Module, card: ModelCard, second_opinion: nn.Module | None = None
) -> None:
    extras = second_opinion.state_dict(prefix=f"{SECOND_OPINION}.") if second_opinion else {}
    save_tensors(path, network.state_dict() | extras, card.to_metadata())


def save_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    """Write the whole file or none of it, even if the process is killed."""
    unfinished = path.with_name(f".{path.name}.partial")
    packed = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    save_file(packed, unfinished, metadata)
    unfinished.chmod(0o644)  # safetensors writes for the owner alone; a robot runs as another user
    unfinished.replace(path)


def _fill(network: nn.Module, weights: Mapping[str, Tensor], path: Path, kind: object) -> None:
    if not all(torch.isfinite(tensor).all() for tensor in weights.values()):
        raise InputError(f"{path}: the weights hold NaN or infinity")
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path}: the weights do not fit {kind}") from error
