"""The weights and the model card that a training run starts from."""

from torch import nn

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.learning.recipe import Recipe
from fruitprom_ros.models.card import ModelCard, find_model
from fruitprom_ros.models.storage import build_network, load_model

_COCO = "coco:"


def fine_tuning_recipe(model: str) -> Recipe:
    """A short, gentle run that keeps the model's architecture and scale."""
    card = ModelCard.read(find_model(model))
    return Recipe(
        **vars(card.architecture),
        start_from=model,
        stages=card.scale.stages,
        edges=card.scale.edges,
        steps=500,
        batch_size=16,
        learning_rate=3e-4,
        validate_every=100,
    )


def starting_point(recipe: Recipe) -> tuple[nn.Module, ModelCard]:
    """A model that starts from another carries that one's licence, credit and seen images too."""
    source, stage_count = recipe.start_from, len(recipe.stages)
    card = ModelCard(recipe.architecture, recipe.scale, recipe.licence, recipe.credit)
    with blaming(f"start_from {source}", OSError):
        network = build_network(recipe.architecture, stage_count, pretrained=source == "imagenet")
        if source.startswith(_COCO):
            if recipe.network == "dense":
                raise InputError("COCO checkpoints fit the RT-DETR networks only")
            network.load_coco(source.removeprefix(_COCO))  # type: ignore[operator]
    if source in ("imagenet", "random") or source.startswith(_COCO):
        return network, card

    parent, inherited = load_model(find_model(source))
    if inherited.architecture.network == recipe.network:
        _copy_what_fits(parent, network)
    elif not _copy_what_fits(parent.get_submodule("backbone"), network.get_submodule("backbone")):
        raise InputError(f"start_from {source}: its backbone does not fit {recipe.network}")
    return network, ModelCard(
        recipe.architecture,
        recipe.scale,
        " and ".join(dict.fromkeys(filter(None, [inherited.licence, recipe.licence]))),
        " ".join(dict.fromkeys(filter(None, [inherited.credit, recipe.credit]))),
        seen_images=inherited.seen_images,
    )


def _copy_what_fits(source: nn.Module, destination: nn.Module) -> bool:
    """Another head, or another number of stages, leaves some weights without a match."""
    own = destination.state_dict()
    fitting = {
        name: weight
        for name, weight in source.state_dict().items()
        if name in own and own[name].shape == weight.shape
    }
    destination.load_state_dict(fitting, strict=False)
    return bool(fitting)
