"""What a model file says about itself, readable without torch."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open

from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.fruits import ScoreCalibration
from fruitprom_ros.limits import MAX_MODEL_FILE_BYTES, check_file_size, check_image_size
from fruitprom_ros.maturity import TOMATO_DIAMETERS, Calibration, Scale, Thresholds
from fruitprom_ros.settings import Settings, setting

FORMAT_VERSION = 2  # 1 is the same with no second opinion
METADATA_KEY = "fruitprom"
SECOND_OPINION = "second_opinion"  # how its tensors' names begin
BUNDLED = Path(__file__).parent / "weights"
DEFAULT_MODEL = "tomato"
STRIDE = 32  # every network takes sides that are multiples of this


@dataclass(frozen=True)
class Architecture(Settings):
    network: str = setting(
        "dense",
        "The detector. `dense-light` is the fastest, and `dense-large` is for a teacher on a GPU.",
        choices=("dense", "dense-light", "dense-large", "rtdetr-small", "rtdetr-r18", "rtdetr-r50"),
    )
    head: str = setting(
        "interval", "The maturity head.", choices=("interval", "v1", "v2", "categorical")
    )
    input_size: int = setting(
        640, "The longer side of the network's input.", unit="px", between=(64, 4096)
    )

    @property
    def is_dense(self) -> bool:
        return self.network.startswith("dense")

    @property
    def is_dense_beta(self) -> bool:
        return self.is_dense and self.head != "categorical"


@dataclass(frozen=True)
class ModelCard:
    architecture: Architecture
    scale: Scale
    licence: str = ""
    credit: str = ""
    calibration: Calibration = field(default_factory=Calibration)
    thresholds: tuple[Thresholds, ...] = ()
    # Each convolution's input range. Empty when INT8 was not shown to be accurate enough.
    int8_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    # Fingerprints of the images used to train and select, which may never certify the model.
    seen_images: tuple[str, ...] = ()
    score_calibration: ScoreCalibration = field(default_factory=ScoreCalibration)
    diameters: tuple[float, float] = TOMATO_DIAMETERS  # of the crop's least and largest fruit, m

    def to_metadata(self) -> dict[str, str]:
        content = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        return {METADATA_KEY: json.dumps(content)}

    @classmethod
    def read(cls, path: Path) -> "ModelCard":
        with blaming(path, OSError, KeyError, TypeError, ValueError):
            check_file_size(path, MAX_MODEL_FILE_BYTES)
            content = json.loads(read_metadata(path))
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"model format {content['format_version']} is newer than this release's "
                    f"{FORMAT_VERSION}; upgrade fruitprom_ros"
                )
            return cls(
                Architecture().updated(content["architecture"]),
                Scale(tuple(content["scale"]["stages"]), tuple(content["scale"]["edges"])),
                content["licence"],
                content["credit"],
                Calibration(**content["calibration"]),
                tuple(
                    Thresholds(**gates | {"window": tuple(gates["window"])})
                    for gates in content["thresholds"]
                ),
                {name: (low, high) for name, (low, high) in content["int8_ranges"].items()},
                tuple(content["seen_images"]),
                ScoreCalibration(**content.get("score_calibration", {})),
                tuple(content.get("diameters", TOMATO_DIAMETERS)),
            )


def read_metadata(path: Path, key: str = METADATA_KEY) -> str:
    try:
        with safe_open(path, "numpy") as file:
            return str((file.metadata() or {})[key])
    except SafetensorError as error:
        raise InputError(f"cut short, or not a safetensors file ({error})") from error
    except KeyError:
        raise InputError(f"a safetensors file, but with no {key!r} metadata") from None


def read_second_opinion_settings(path: Path) -> tuple[int, float] | None:
    """The side of its pictures in px, and its margin. None if the model has no second opinion."""
    with safe_open(path, "numpy") as file, blaming(f"{path}: its second opinion", SafetensorError):
        if not any(name.startswith(SECOND_OPINION) for name in set(file.keys())):
            return None
        side, margin = (file.get_tensor(f"{SECOND_OPINION}.{n}").item() for n in ("size", "margin"))
        check_image_size(side, side)
    return side, margin


def find_model(model: str | Path) -> Path:
    """The file of a bundled model's name, or of a path."""
    bundled = {path.stem: path for path in sorted(BUNDLED.glob("*.safetensors"))}
    path = bundled.get(str(model), Path(str(model)).expanduser())
    if not path.is_file():
        raise InputError(f"{model}: no such model file; bundled models are {', '.join(bundled)}")
    return path


def fingerprint(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
