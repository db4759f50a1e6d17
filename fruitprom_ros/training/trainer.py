"""The optimisation loop: one process or many, with an EMA and mixed precision."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn.functional import max_pool2d
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from fruitprom_ros.errors import InputError
from fruitprom_ros.models.backbone import MobileNet
from fruitprom_ros.models.quantisation import convolutions, round_weights
from fruitprom_ros.training.augment.crops import Crops, collate
from fruitprom_ros.training.loading import batches
from fruitprom_ros.training.losses.dense import DenseCriterion
from fruitprom_ros.training.losses.detection import Batch, Losses
from fruitprom_ros.training.losses.distillation import Teachers
from fruitprom_ros.training.losses.maturity import make_maturity_loss
from fruitprom_ros.training.recipe import Recipe
from fruitprom_ros.training.starting import load_teachers

Tensors = tuple[Tensor, ...] | list[Tensor]


def make_accelerator(precision: str) -> Accelerator:
    """Joins the other processes when started by torchrun."""
    on_gpu = torch.cuda.is_available()
    if precision == "auto" and on_gpu:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    elif precision == "auto":
        precision = "bf16" if torch.cpu._is_avx512_bf16_supported() else "no"
    return Accelerator(cpu=not on_gpu, mixed_precision=precision)


class Trainer:
    def __init__(
        self, network: nn.Module, recipe: Recipe, accelerator: Accelerator, dataset_count: int = 1
    ) -> None:
        self.recipe, self.accelerator, self.step = recipe, accelerator, 0
        network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network = network
        self.criterion = _make_criterion(network, recipe, dataset_count, accelerator.device)
        self.criterion.to(accelerator.device).train()
        _freeze(network, recipe)
        self._ema = AveragedModel(network, multi_avg_fn=self._average, use_buffers=True)
        self.ema = self._ema.module.eval().requires_grad_(False)
        if accelerator.device.type == "cpu":
            _avoid_slow_cpu_gradients(network)
        self.optimiser = torch.optim.AdamW(_parameter_groups(self.criterion, recipe), fused=True)
        self._wrapped, self._wrapped_optimiser = accelerator.prepare(self.criterion, self.optimiser)

    def steps(self, crops: Crops, until: int | None = None) -> Iterator[Losses]:
        """Train to step `until`, or to the recipe's last, yielding each step's losses."""
        accelerator, recipe = self.accelerator, self.recipe
        schedule = LambdaLR(self.optimiser, partial(_rate, steps=recipe.steps), self.step - 1)
        for batch in self._batches(
            crops, range(self.step, recipe.steps if until is None else until)
        ):
            torch.manual_seed(recipe.seed * recipe.steps + self.step)
            if self.step == recipe.int8_step:
                self._round_ema()
            losses = self._wrapped(batch.to(accelerator.device))
            total = torch.stack(losses).sum()
            if not torch.isfinite(total):
                raise InputError(f"training diverged at step {self.step}; lower learning_rate")
            accelerator.backward(total)
            if self.step >= recipe.int8_step:
                for conv in convolutions(self.network).values():
                    conv.weight.grad = None
            accelerator.clip_grad_norm_(self.criterion.parameters(), 5.0)
            self._wrapped_optimiser.step()
            self._wrapped_optimiser.zero_grad()
            schedule.step()
            self.step += 1
            self._ema.update_parameters(self.network)
            yield Losses(*(loss.detach() for loss in losses))

    def state(self) -> dict[str, Tensor]:
        tensors = self._modules().state_dict()
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor], step: int) -> None:
        saved = self.optimiser.state_dict()
        for key in [key for key in tensors if key.startswith("optimiser.")]:
            _, index, name = key.split(".")
            saved["state"].setdefault(int(index), {})[name] = tensors.pop(key)
        self._modules().load_state_dict(tensors)
        self.optimiser.load_state_dict(saved)
        # The fused optimiser walks raw memory, so its state must be laid out as the weights are.
        for weight, state in self.optimiser.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                state[name] = torch.empty_like(weight).copy_(state[name])
        self.step = step
        self._ema.get_buffer("n_averaged").fill_(step)

    def _modules(self) -> nn.Module:
        return nn.ModuleDict({"criterion": self.criterion, "ema": self.ema})

    def _batches(self, crops: Crops, steps: range) -> Iterable[Batch]:
        """This process's share of each step's crops."""
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes

        def indices(step: int) -> list[int]:
            return list(self.recipe.crop_indices(step, at_least=processes)[rank::processes])

        return batches(crops, map(indices, steps), self.accelerator.device, collate)

    def _average(self, averaged: Tensors, current: Tensors, count: Tensor | int) -> None:
        """Over about the last tenth of the steps so far, or of those since the rounding."""
        is_rounded = self.step > self.recipe.int8_step
        steps = self.step - is_rounded * self.recipe.int8_step
        if averaged[0].is_floating_point():
            get_ema_multi_avg_fn(min(0.999, steps / (steps + 10)))(averaged, current, count)

    def _round_ema(self) -> None:
        """Go on from the EMA, which is the better network, with its weights as INT8 has them."""
        for conv in convolutions(self.ema).values():
            round_weights(conv)
        self.network.load_state_dict(self.ema.state_dict())


def _make_criterion(
    network: nn.Module, recipe: Recipe, dataset_count: int, device: torch.device
) -> nn.Module:
    own_cuts = dataset_count - 1 if recipe.own_cuts else 0
    maturity_loss = make_maturity_loss(recipe.head, recipe.scale, own_cuts)
    if recipe.is_dense:
        networks = load_teachers(recipe)
        teachers = Teachers(networks, recipe.scale, device) if networks else None
        return DenseCriterion(network, maturity_loss, teachers)
    from fruitprom_ros.training.losses.rtdetr import RtDetrCriterion  # transformers is an extra

    return RtDetrCriterion(network, maturity_loss)  # type: ignore[arg-type]


def _rate(step: int, steps: int) -> float:
    """The share of the peak learning rate: a short warm-up, and then a cosine."""
    warm_up = min(1.0, (step + 1) / min(200, 0.1 * steps))
    return warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))


def _parameter_groups(criterion: nn.Module, recipe: Recipe) -> list[dict[str, object]]:
    groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, weight in criterion.named_parameters():
        if weight.requires_grad:
            rate = recipe.backbone_rate if ".backbone." in name else 1.0
            decays = weight.dim() > 1 and name.startswith("network.")
            groups.setdefault((rate, decays), []).append(weight)
    return [
        {
            "params": weights,
            "initial_lr": rate * recipe.learning_rate,
            "weight_decay": decays * recipe.weight_decay,
        }
        for (rate, decays), weights in groups.items()
    ]


def _freeze(network: nn.Module, recipe: Recipe) -> None:
    """Hold pretrained layers whose gradients cost the most time and teach the least."""
    if recipe.start_from == "random":
        return
    for name, module in network.named_modules():
        if name.endswith("backbone") and recipe.backbone_rate == 0:
            module.requires_grad_(False).eval()
        if isinstance(module, MobileNet):
            # It takes raw pixels, so its weights are tiny, and a few steps would erase them.
            module.stem[0].requires_grad_(False)
        if isinstance(module, MobileNet) and recipe.freeze_stem:
            module.stem.requires_grad_(False).eval()
            for conv in convolutions(module).values():
                if conv.kernel_size == (5, 5):
                    conv.requires_grad_(False)
    if recipe.is_dense:  # so that the other layers learn to live with INT8's rounding
        for conv in convolutions(network).values():
            if not conv.weight.requires_grad:
                round_weights(conv)


def _avoid_slow_cpu_gradients(network: nn.Module) -> None:
    """oneDNN has no fast gradient for strided depthwise convolutions. Subsample afterwards."""
    for conv in convolutions(network).values():
        if conv.groups > 1 and conv.stride == (2, 2):
            conv.stride = (1, 1)
            conv.register_forward_hook(lambda _conv, _inputs, output: max_pool2d(output, 1, 2))
