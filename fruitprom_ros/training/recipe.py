"""Everything that decides a training run, as one flat YAML file."""

from dataclasses import dataclass
from pathlib import Path

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.maturity import TOMATO_DIAMETERS, TOMATO_SCALE, Scale
from fruitprom_ros.models.card import STRIDE, Architecture
from fruitprom_ros.settings import read_yaml, setting

COCO = "coco:"
_SHARE = (0, 1)


@dataclass(frozen=True)
class Recipe(Architecture):
    start_from: str = setting(
        "imagenet",
        "Where the first weights come from: `imagenet` for the backbone alone, `random`, a model's "
        "name or path, or `coco:` and the hub name or folder of an RT-DETRv2 checkpoint.",
    )
    teachers: tuple[str, ...] = setting(
        (), "Dense models whose answers the network learns from, beside the labels."
    )
    stages: tuple[str, ...] = setting(TOMATO_SCALE.stages, "The stages' names, least ripe first.")
    edges: tuple[float, ...] = setting(
        TOMATO_SCALE.edges, "The maturity, from 0 to 1, at which each stage gives way to the next."
    )
    diameters: tuple[float, ...] = setting(
        TOMATO_DIAMETERS,
        "The least and the largest diameter of this crop's fruit, in metres. The planner picks "
        "nothing of another size.",
    )
    classes: tuple[str, ...] = setting(
        (), "A `NAME=STAGE` for each class name in the labels that is not understood."
    )
    colour_labels: bool = setting(
        False, "Model-label by its hue each tomato whose label says nothing about ripeness."
    )
    own_cuts: bool = setting(
        False,
        "Let each dataset after the first learn its own edges between the stages. Use it when "
        "different people labelled them.",
    )
    wrong_pick_limit: float = setting(
        0.05,
        "The pick thresholds are loosened while the share of wrong picks on validation stays "
        "under this.",
        between=(0.001, 0.5),
    )
    licence: str = setting("", "The licence of the data, which the weights then carry.")
    credit: str = setting("", "Who made the data. It is stored in the model.")
    use_defaults: bool = setting(
        True,
        "If false, the file must state every setting, so that none added later can change what "
        "it trains.",
    )

    steps: int = setting(3000, "The number of optimiser steps.", between=(1, 10**8))
    batch_size: int = setting(
        32, "The number of crops in a step, over all processes.", between=(2, 4096)
    )
    crop_size: int = setting(320, "The side of a training crop.", unit="px", between=(64, 4096))
    learning_rate: float = setting(2e-3, "AdamW's peak learning rate.", between=(0, 1))
    backbone_rate: float = setting(
        0.5, "The backbone's share of that rate. 0 freezes the backbone.", between=_SHARE
    )
    freeze_stem: bool = setting(
        True,
        "Keep MobileNet's first layers and 5x5 kernels as they are. Their gradients are slow on a "
        "CPU, so turn this off only on a GPU.",
    )
    weight_decay: float = setting(0.05, "AdamW's weight decay.", between=_SHARE)
    int8_share: float = setting(
        0.0,
        "For this last share of the steps, the convolutions' weights are fixed at their INT8 "
        "values, and the other layers adapt to them.",
        between=(0, 0.5),
    )
    validate_every: int = setting(
        500, "The number of steps between validations.", between=(1, 10**8)
    )
    seed: int = setting(0, "The seed of the first weights and of every crop.", between=(0, 2**31))
    precision: str = setting(
        "auto",
        "The arithmetic of training. `auto` is mixed precision where the hardware has it.",
        choices=("auto", "no", "bf16", "fp16"),
    )
    cached_photos: int = setting(
        1000,
        "The number of photographs that stay decoded in memory, at about 2 MB each.",
        between=(0, 10**6),
    )

    negative_share: float = setting(
        0.2,
        "The share of crops taken from `--no-fruit` and `--other-crop`, if either is given.",
        between=(0, 0.9),
    )
    mine_after: float = setting(
        0.3,
        "After this share of the steps, the negatives that fool the network are drawn more often. "
        "1 turns that off, as for a long run that sees them all many times.",
        between=_SHARE,
    )
    second_opinion_size: int = setting(
        64,
        "The side of the pictures that the second opinion sees. A smaller one is faster, and makes "
        "more mistakes.",
        unit="px",
        between=(32, 224),
    )
    second_opinion_lessons: int = setting(
        0,
        "The number of pictures in which the second opinion first learns to see what ConvNeXt "
        "sees. It takes about 100,000 to gain from that, which is over an hour on two cores.",
        between=(0, 10**6),
    )
    second_opinion_steps: int = setting(
        1200,
        "The most steps for which the second opinion's whole network is tuned, after its head. "
        "A small dataset takes fewer.",
        between=(0, 10**6),
    )
    second_opinion_margin: float = setting(
        1.5,
        "The log-odds that the second opinion must give a detection for it to keep its whole "
        "score. Raise it to pick fewer look-alikes, and less fruit.",
        between=(-10, 10),
    )
    rendered_share: float = setting(
        0.0, "The share of crops taken from rendered tomato rows.", between=(0, 0.9)
    )
    rendered_images: int = setting(
        400, "The number of pictures that are rendered for those crops.", between=(1, 10**5)
    )
    mosaic_share: float = setting(
        0.3, "The share of crops pieced together from four images.", between=_SHARE
    )
    paste_share: float = setting(
        0.3, "The share of crops into which leaves and other fruit are pasted.", between=_SHARE
    )
    clutter_share: float = setting(
        0.3,
        "The share of crops into which hard negatives are pasted: red or round things that are "
        "not fruit.",
        between=_SHARE,
    )
    cast_share: float = setting(
        0.08, "The share of crops under a strongly coloured light.", between=_SHARE
    )
    tilt_share: float = setting(0.0, "The share of crops that are slightly tilted.", between=_SHARE)
    max_zoom: float = setting(
        1.7, "Crops are enlarged or shrunk by up to about this factor.", between=(1, 8)
    )
    distant_share: float = setting(
        0.0,
        "The share of crops that are shrunk two to five times more, as if from far away.",
        between=_SHARE,
    )
    close_up_every: int = setting(
        0,
        "One step in this many takes a few crops of the full input size, some of them filled by "
        "one fruit, as a wrist camera sees it. 0 takes none.",
        between=(0, 1000),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop_size % STRIDE:
            raise InputError(f"crop_size: {self.crop_size} is not a multiple of {STRIDE}")
        if self.teachers and not self.is_dense_beta:
            raise InputError("teachers: only a dense detector with a Beta head can be taught")
        if self.own_cuts and self.head != "interval":
            raise InputError("own_cuts: only the interval head learns them")
        with blaming("stages and edges", TypeError, ValueError):
            _ = self.scale
        with blaming("diameters", TypeError, ValueError):
            if len(self.diameters) != 2 or not 0 < self.diameters[0] < self.diameters[1] < 1:
                raise InputError("expected the least and the largest, in metres")

    @classmethod
    def read(cls, path: Path) -> "Recipe":
        values = read_yaml(path)
        with blaming(path):
            recipe = cls().updated(values)
            unstated = [name for name in cls.declarations() if name not in values]
            if unstated and not recipe.use_defaults:
                raise InputError(f"use_defaults is false, so it must state {', '.join(unstated)}")
        return recipe

    @property
    def scale(self) -> Scale:
        return Scale(tuple(map(str, self.stages)), tuple(map(float, self.edges)))

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.network, self.head, self.input_size)

    @property
    def starts_from_a_model(self) -> bool:
        """From a whole detector of ours, and not only from a backbone."""
        return self.start_from not in ("imagenet", "random") and not self.start_from.startswith(
            COCO
        )

    @property
    def int8_step(self) -> int:
        """The number of steps after which the convolutions' weights are fixed."""
        return self.steps - round(self.int8_share * self.steps)

    def has_close_ups(self, step: int) -> bool:
        return self.close_up_every > 0 and (step + 1) % self.close_up_every == 0

    def crops_of(self, step: int) -> tuple[int, int]:
        """How many crops that step takes, and their side. Every step has about as many pixels."""
        if not self.has_close_ups(step):
            return self.batch_size, self.crop_size
        side = max(self.input_size // STRIDE * STRIDE, self.crop_size)
        return max(round(self.batch_size * (self.crop_size / side) ** 2), 2), side

    def crop_indices(self, step: int, at_least: int = 0) -> range:
        first, (count, _) = step * self.batch_size, self.crops_of(step)
        return range(first, first + max(count, at_least))
