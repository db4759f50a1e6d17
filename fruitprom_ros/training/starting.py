"""The weights and the model card that a training run starts from."""

from dataclasses import replace

from torch import nn

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.models.card import ModelCard, find_model
from fruitprom_ros.models.storage import build_network, load_model
from fruitprom_ros.training.recipe import COCO, Recipe


def fine_tuning_recipe(model: str) -> Recipe:
    """A short, gentle run that keeps the model's architecture and scale."""
    card = ModelCard.read(find_model(model))
    return Recipe(
        **vars(card.architecture),
        start_from=model,
        stages=card.scale.stages,
        edges=card.scale.edges,
        diameters=card.diameters,
        steps=500,
        batch_size=16,
        learning_rate=3e-4,
        validate_every=100,
    )


def starting_point(recipe: Recipe) -> tuple[nn.Module, ModelCard]:
    """A model that learns from others carries their licences, credits and seen images too.

    The network is a `dense` one if the recipe `needs_pruning`.
    """
    source, architecture = recipe.start_from, recipe.architecture
    if needs_pruning(recipe):
        architecture = replace(architecture, network="dense")
    with blaming(f"start_from {source}", OSError):
        network = build_network(architecture, len(recipe.stages), pretrained=source == "imagenet")
        if source.startswith(COCO):
            if recipe.is_dense:
                raise InputError("COCO checkpoints fit the RT-DETR networks only")
            network.load_coco(source.removeprefix(COCO))  # type: ignore[operator]

    cards = [ModelCard.read(find_model(name)) for name in recipe.teachers]
    if recipe.starts_from_a_model:
        parent, card = load_model(find_model(source))
        networks = {card.architecture.network, architecture.network}
        part = "" if len(networks) == 1 or networks == {"dense", "dense-light"} else "backbone"
        is_pruned = card.architecture.network == "dense-light"
        if not _copy_what_fits(parent.get_submodule(part), network.get_submodule(part), is_pruned):
            raise InputError(f"start_from {source}: its backbone does not fit {recipe.network}")
        cards.append(card)
    licences = [*(card.licence for card in cards), recipe.licence]
    credits = [*(card.credit for card in cards), recipe.credit]
    return network, ModelCard(
        recipe.architecture,
        recipe.scale,
        " and ".join(dict.fromkeys(filter(None, licences))),
        " ".join(dict.fromkeys(filter(None, credits))),
        seen_images=tuple(sorted({image for card in cards for image in card.seen_images})),
        diameters=(recipe.diameters[0], recipe.diameters[1]),
    )


def needs_pruning(recipe: Recipe) -> bool:
    """Pretrained weights for `dense-light` are cut from wider ones, unless it has its own."""
    if recipe.network != "dense-light" or not recipe.starts_from_a_model:
        return recipe.network == "dense-light" and recipe.start_from == "imagenet"
    return ModelCard.read(find_model(recipe.start_from)).architecture.network != recipe.network


def load_teachers(recipe: Recipe) -> list[nn.Module]:
    networks = []
    for name in recipe.teachers:
        network, card = load_model(find_model(name))
        if not card.architecture.is_dense_beta:
            raise InputError(f"teachers: {name} is not a dense detector with a Beta head")
        if card.scale != recipe.scale:
            raise InputError(f"teachers: {name} has other stages or edges than this recipe")
        networks.append(network)
    return networks


def _copy_what_fits(source: nn.Module, destination: nn.Module, is_pruned: bool) -> bool:
    """Another head, or another number of stages, leaves some weights without a match.

    A pruned layer fills the first channels of a whole one, and the others start with no say.
    """
    own, copied = destination.state_dict(), False
    for name, weight in source.state_dict().items():
        if name not in own:
            continue
        may_be_narrower = is_pruned and not name.startswith("head.")
        part = own[name][tuple(map(slice, weight.shape))] if may_be_narrower else own[name]
        if part.shape == weight.shape:
            own[name][tuple(map(slice, weight.shape[:1]))] = 0
            part.copy_(weight)
            copied = True
    return copied
