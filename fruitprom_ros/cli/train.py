"""fruitprom train"""

import itertools
import os
from pathlib import Path
from typing import Annotated

import typer
import yaml

from fruitprom_ros.cli.options import ClassMap, Data, progress_bar, safe_outputs
from fruitprom_ros.errors import InputError, blaming


def train(
    data: Data,
    recipe: Annotated[Path | None, typer.Argument(help="A file like training/recipes/*.")] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="NAME|PATH", help="Fine-tune this model.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change the recipe.")
    ] = None,
    no_fruit: Annotated[
        list[Path] | None,
        typer.Option(help="A folder of photographs with no fruit in them. Repeat for more."),
    ] = None,
    other_crop: Annotated[
        list[Path] | None,
        typer.Option(help="A dataset of a crop that must not be detected. Repeat for more."),
    ] = None,
    class_map: ClassMap = None,
    output: Annotated[
        Path | None, typer.Option(help="The run's folder; runs/RECIPE if unset.")
    ] = None,
) -> None:
    """Train a model from a recipe, or fine-tune one. Run it again to resume."""
    from fruitprom_ros.models.card import find_model
    from fruitprom_ros.training.data import TrainingData
    from fruitprom_ros.training.recipe import Recipe
    from fruitprom_ros.training.run import Run
    from fruitprom_ros.training.starting import fine_tuning_recipe

    if recipe:
        plan = Recipe.read(recipe).updated({"start_from": start_from} if start_from else {})
    elif start_from:
        plan = fine_tuning_recipe(start_from)
    else:
        raise InputError("give a recipe, or --from and a model to fine-tune")
    plan = plan.updated(dict(map(_name_and_value, changes or [])))
    plan = plan.updated({"classes": (*plan.classes, *(class_map or []))})

    folder = output or Path("runs", recipe.stem if recipe else "fine-tuned")
    sources = data, no_fruit or [], other_crop or []
    models = map(find_model, [*plan.teachers, *[plan.start_from] * plan.starts_from_a_model])
    safe_outputs(False, recipe, *itertools.chain(*sources), *models).working_folder(folder)
    images = TrainingData.read(plan, *sources)
    with progress_bar(visible=os.environ.get("RANK", "0") == "0") as progress:
        Run(plan, images, folder, progress).train()


def _name_and_value(change: str) -> tuple[str, object]:
    name, _, value = change.partition("=")
    with blaming(f"--set {change}", yaml.YAMLError):
        return name.strip(), yaml.safe_load(value)
