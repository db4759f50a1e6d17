"""A training run in a folder: it starts or resumes, validates, and ends with a finished model."""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import torch
from rich.progress import Progress
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from fruitprom_ros.calibration.finishing import finish
from fruitprom_ros.calibration.int8 import eager_detector
from fruitprom_ros.datasets import Dataset
from fruitprom_ros.errors import InputError
from fruitprom_ros.evaluation.metrics.average_precision import fruit_ap, stage_ap
from fruitprom_ros.evaluation.metrics.summary import detect_all
from fruitprom_ros.inference import Detector
from fruitprom_ros.models.card import find_model, fingerprint, read_second_opinion_settings
from fruitprom_ros.models.narrowing import narrow_all
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork
from fruitprom_ros.models.storage import load_model, load_second_opinion, save_model
from fruitprom_ros.training.augment.crops import Crops, collate
from fruitprom_ros.training.augment.sources import Sources
from fruitprom_ros.training.checkpoint import Checkpoint
from fruitprom_ros.training.data import TrainingData
from fruitprom_ros.training.losses.detection import Losses
from fruitprom_ros.training.mining import false_detections
from fruitprom_ros.training.pruning import prune
from fruitprom_ros.training.recipe import Recipe
from fruitprom_ros.training.rendered import rendered_dataset
from fruitprom_ros.training.second_opinion import MOST_LOST, share_lost, train_second_opinion
from fruitprom_ros.training.starting import needs_pruning, starting_point
from fruitprom_ros.training.trainer import Trainer, make_accelerator

CHECKPOINT_EVERY = 20  # s
MINING_SCORE = 0.2
PRUNING_STEPS, PRUNING_BATCH = 10, 16  # whose crops choose the channels


class Run:
    """Under torchrun every process makes one, and only the first writes or speaks."""

    def __init__(
        self, recipe: Recipe, data: TrainingData, folder: Path, progress: Progress
    ) -> None:
        self.recipe, self.data, self.folder, self.progress = recipe, data, folder, progress
        self.checkpoint = folder / "checkpoint.safetensors"
        self.best, self.model = folder / "best.safetensors", folder / "model.safetensors"
        self.accelerator = make_accelerator(recipe.precision)
        self.leads = self.accelerator.is_main_process

        torch.manual_seed(recipe.seed)
        network, card = starting_point(recipe)
        if needs_pruning(recipe):
            self._prune(network)
        images = [image for each in (*data.training, *data.validation) for image in each.images]
        seen = {*card.seen_images, *(fingerprint(image.path) for image in images)}
        self.card = replace(card, seen_images=tuple(sorted(seen)))
        dataset_count = len(data.training) + (recipe.rendered_share > 0)
        self.trainer = Trainer(network, recipe, self.accelerator, dataset_count)
        labels = b"".join(
            column.tobytes() for image in images for column in vars(image.labels).values()
        )
        self.settings = json.loads(json.dumps(asdict(recipe))) | {
            "labels": hashlib.sha256(labels).hexdigest(),
            "negatives": [len(dataset.images) for dataset in data.negatives],
        }
        self.best_result = -1.0

    def train(self) -> Path:
        """Train to the end, and return the finished model's path."""
        for line in self.data.describe():
            self._say(line)
        if self.card.licence:
            self._say(f"The weights will carry this licence: {self.card.licence}")
        if "NC" in self.card.licence:
            self._say("That licence does not allow commercial use.")
        self._resume()
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.leads:
            with SummaryWriter(
                self.folder / "tensorboard", purge_step=self.trainer.step + 1
            ) as curves:
                self._lead(curves)
            self._finish()
        else:
            for _ in self._steps():
                pass
        self.accelerator.end_training()
        return self.model

    @cached_property
    def _crops(self) -> Crops:
        sources = Sources(self.recipe, self.data.training, self._rendered, self.data.negatives)
        return Crops(self.recipe, sources)

    def _prune(self, network: nn.Module) -> None:
        if self.checkpoint.exists():  # it has the pruned weights
            return narrow_all(network)
        self._say("Pruning the network.")
        every = max(self.recipe.batch_size // PRUNING_BATCH, 1)
        steps = (self.recipe.crop_indices(step)[::every] for step in range(PRUNING_STEPS))
        prune(network, [collate([self._crops[index] for index in step]).images for step in steps])

    def _steps(self) -> Iterator[Losses]:
        recipe, data, crops, sources = self.recipe, self.data, self._crops, self._crops.sources
        if sources.has_negatives and recipe.mine_after < 1:
            yield from self.trainer.steps(crops, until=round(recipe.mine_after * recipe.steps))
            detector = eager_detector(self.trainer.ema, self.card).with_min_score(MINING_SCORE)
            with self.accelerator.local_main_process_first():
                mined = false_detections(detector, data.negatives, self.folder / "mined.json")
            self._say(f"{len(mined.images)} negatives with false detections are now drawn more.")
            sources.add_mined(mined)
        yield from self.trainer.steps(crops)

    def _lead(self, curves: SummaryWriter) -> None:
        recipe, trainer = self.recipe, self.trainer
        task = self.progress.add_task("training", total=recipe.steps, completed=trainer.step)
        if trainer.step == 0 and recipe.starts_from_a_model:
            self._validate(curves)  # so that fine-tuning can never end worse than it began
        saved_at = time.monotonic()
        for losses in self._steps():
            self.progress.advance(task)
            for name, loss in zip(losses._fields, torch.stack(losses).tolist(), strict=True):
                curves.add_scalar(f"loss/{name}", loss, trainer.step)
            if trainer.step == recipe.int8_step + 1:
                self.best_result = -1.0  # only weights that are rounded may be kept
            validates = trainer.step % recipe.validate_every == 0 or trainer.step == recipe.steps
            if validates:
                self._validate(curves)
            if validates or time.monotonic() > saved_at + CHECKPOINT_EVERY:
                state = Checkpoint(trainer.step, self.best_result, self.settings, trainer.state())
                state.write(self.checkpoint)
                saved_at = time.monotonic()

    def _validate(self, curves: SummaryWriter) -> None:
        """Keep the EMA's weights if their stage AP, weighted by each dataset's size, is best.

        A dataset whose labels name no stage counts by its fruit AP.
        """
        step, parts, total = self.trainer.step, [], 0.0
        detector = eager_detector(self.trainer.ema, self.card)
        for dataset in self.data.validation:
            results = detect_all(detector, dataset.images)
            fruit, stage = fruit_ap(results)["AP"] or 0.0, stage_ap(results, self.card.scale)["AP"]
            figures = (
                {"fruit AP": fruit} if stage is None else {"stage AP": stage, "fruit AP": fruit}
            )
            for name, figure in figures.items():
                curves.add_scalar(f"{name}/{dataset.name}", figure, step)
            listed = ", ".join(f"{name} {figure:.3f}" for name, figure in figures.items())
            parts.append(f"{dataset.name} {listed}")
            total += figures.get("stage AP", fruit) * len(dataset.images)
        self._say(f"step {step}: {'; '.join(parts)}")
        if total >= self.best_result:
            self.best_result = total
            save_model(self.best, self.trainer.ema, self.card)

    def _finish(self) -> None:
        data, limit = self.data, self.recipe.wrong_pick_limit
        network, card = load_model(self.best)
        network.to(self.accelerator.device)
        card = finish(network, card, data.training, data.validation, limit, self._say)
        save_model(self.model, network, card, self._second_opinion(eager_detector(network, card)))
        self._say(f"Wrote {self.model}")

    def _second_opinion(self, detector: Detector) -> SecondOpinionNetwork | None:
        """A new one, or else that of the model that the run started from, if it knows this crop."""
        recipe, device = self.recipe, self.accelerator.device
        opinion = train_second_opinion(
            detector, recipe, self.data, self._rendered, self.folder, device
        )
        if opinion is None and recipe.starts_from_a_model:
            parent = find_model(recipe.start_from)
            opinion = load_second_opinion(parent) if read_second_opinion_settings(parent) else None
        if opinion is None:
            self._say("The model has no second opinion. Give --no-fruit to train one.")
            return None
        images = [image for dataset in self.data.validation for image in dataset.images]
        lost = share_lost(opinion, detector, images)
        verdict = "kept" if lost <= MOST_LOST else "left out"
        self._say(f"The second opinion turns down {lost:.1%} of the fruit, so it is {verdict}.")
        return opinion if lost <= MOST_LOST else None

    def _resume(self) -> None:
        if not self.checkpoint.exists():
            if self.model.exists():
                raise InputError(f"{self.model} exists; choose another --output")
            return
        saved = Checkpoint.read(self.checkpoint)
        if changed := [name for name, was in saved.settings.items() if self.settings[name] != was]:
            raise InputError(
                f"{self.checkpoint}: it is of a run with other {', '.join(changed)}; "
                "choose another --output"
            )
        self.best_result = saved.best
        self.trainer.restore(saved.tensors, saved.step)
        self._say(f"Resuming from step {saved.step}.")

    @cached_property
    def _rendered(self) -> Dataset | None:
        if not self.recipe.rendered_share:
            return None
        with self.accelerator.local_main_process_first():
            return rendered_dataset(
                self.folder / "rendered", self.recipe.rendered_images, self.recipe.scale
            )

    def _say(self, text: str) -> None:
        if self.leads:
            self.progress.console.print(text, markup=False, highlight=False, soft_wrap=True)
