"""The map as a file: JSON, with a list for each column, so that a large one is quick to read."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fruitprom_ros.arrays import Array
from fruitprom_ros.errors import InputError, blaming
from fruitprom_ros.limits import MAX_MAP_FILE_BYTES, MAX_TRACKS, check_file_size
from fruitprom_ros.maturity import Scale
from fruitprom_ros.outputs import replacing
from fruitprom_ros.planning.claims import Claim
from fruitprom_ros.tracking.snapshot import Estimates
from fruitprom_ros.tracking.validation import is_plausible_beta

FORMAT_VERSION = 1
_SIGNATURE = '{"fruitprom_map": '
_MALFORMED = (KeyError, TypeError, ValueError, OverflowError, AttributeError, RecursionError)
# The type of each saved column of Estimates, and the shape of one row.
_COLUMNS: dict[str, tuple[type, tuple[int, ...]]] = {
    "ids": (np.int64, ()),
    "cameras": (str, ()),
    "stamps": (np.int64, ()),
    "boxes": (float, (4,)),
    "positions": (float, (3,)),
    "covariances": (float, (3, 3)),
    "diameters": (float, ()),
    "alpha": (float, ()),
    "beta": (float, ()),
}


@dataclass(frozen=True)
class SavedMap:
    frame_id: str  # `fixed_frame`
    scale: Scale
    fruit: dict[str, Array]  # columns of Estimates
    claims: dict[int, Claim]
    tries: dict[str, int]

    @classmethod
    def of(
        cls,
        frame_id: str,
        scale: Scale,
        fruit: Estimates,
        claims: dict[int, Claim],
        tries: dict[str, int],
    ) -> "SavedMap":
        ids = set(fruit.ids.tolist())
        columns = {name: vars(fruit)[name] for name in _COLUMNS}
        return cls(frame_id, scale, columns, {id_: claims[id_] for id_ in ids & {*claims}}, tries)

    def __len__(self) -> int:
        return len(self.fruit["ids"])

    def check_fits(self, frame_id: str, scale: Scale) -> None:
        if self.frame_id != frame_id:
            raise InputError(f"the map is in {self.frame_id!r}, and not in {frame_id!r}")
        if self.scale != scale:
            raise InputError(
                f"the map's maturity scale is {self.scale.stages} with edges {self.scale.edges}, "
                f"but the detector's is {scale.stages} with {scale.edges}"
            )

    def write(self, path: Path) -> None:
        """Whole or not at all, and over nothing but another map."""
        content = {
            "fruitprom_map": FORMAT_VERSION,
            "frame_id": self.frame_id,
            "scale": asdict(self.scale),
            "fruit": {name: _plain(column) for name, column in self.fruit.items()},
            "claims": [
                {"id": id_, "owner": c.owner, "held_until": c.held_until, "failures": c.failures}
                | {"way_in": _plain(np.array(c.way_in))}
                for id_, c in self.claims.items()
            ],
            "tries": self.tries,
        }
        with blaming(path, OSError, ValueError):
            if path.exists() and not _is_a_map(path):
                raise InputError("it exists and is not a saved map; choose another name")
            with replacing(path) as draft:
                draft.write_text(json.dumps(content))

    @classmethod
    def read(cls, path: Path) -> "SavedMap":
        with blaming(path, OSError, *_MALFORMED):
            check_file_size(path, MAX_MAP_FILE_BYTES)
            if not path.is_file():
                raise InputError("not a file")
            with blaming("cut short, or not a saved map", ValueError, KeyError, TypeError):
                content = json.loads(path.read_bytes())
                version = content["fruitprom_map"]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"map format {version} is newer than this release's "
                    f"{FORMAT_VERSION}; upgrade fruitprom_ros"
                )
            fruit = _read_fruit(content["fruit"])
            return cls(
                str(content["frame_id"]),
                Scale(tuple(content["scale"]["stages"]), tuple(content["scale"]["edges"])),
                fruit,
                {int(each["id"]): _read_claim(each) for each in content["claims"]},
                {str(name): int(count) for name, count in content["tries"].items()},
            )


def _plain(column: Array) -> Any:
    """JSON has no NaN."""
    return (np.ma.masked_invalid(column) if column.dtype == float else column).tolist()


def _is_a_map(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) in (b"", _SIGNATURE.encode())


def _read_fruit(columns: dict[str, Any]) -> dict[str, Array]:
    if (count := len(columns["ids"])) > MAX_TRACKS:
        raise InputError(f"{count} fruit are over the limit of {MAX_TRACKS}")
    fruit: dict[str, Array] = {}
    for name, (kind, shape) in _COLUMNS.items():
        with blaming(name, ValueError):
            fruit[name] = np.array(columns[name], kind).reshape(count, *shape)
    ids, positions, covariances = fruit["ids"], fruit["positions"], fruit["covariances"]
    place = np.column_stack([positions, covariances.reshape(count, 9), fruit["diameters"]])
    is_placed = (np.abs(place) < 1e9).all(axis=1) & (fruit["diameters"] > 0)
    is_placed &= (np.einsum("nii->ni", covariances) > 0).all(axis=1)
    sound = (ids > 0) & (ids < 2**62) & is_plausible_beta(fruit["alpha"], fruit["beta"])
    sound &= np.isfinite(fruit["boxes"]).all(axis=1) & (is_placed | np.isnan(positions).all(axis=1))
    if not sound.all():
        raise InputError(f"fruit {ids[~sound][0]} has numbers that make no sense")
    if len(set(ids.tolist())) < count:
        raise InputError("two fruit have one id")
    return fruit


def _read_claim(saved: dict[str, Any]) -> Claim:
    claim = Claim(str(saved["owner"]), failures=int(saved["failures"]))
    if saved["held_until"] is None:
        return claim
    way_in = tuple(np.array(saved["way_in"], float).reshape(4).tolist())
    return replace(claim, held_until=int(saved["held_until"]), way_in=way_in)
