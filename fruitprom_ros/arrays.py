"""Array aliases, and the struct of arrays that fruit, labels and tracks are kept in."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rgb = NDArray[np.uint8]  # (H, W, 3)

RowsT = TypeVar("RowsT", bound="Rows")


@dataclass(frozen=True, eq=False)
class Rows:
    """Arrays or other Rows of one length, indexed together by a mask, a slice or indices."""

    def __post_init__(self) -> None:
        if len(set(map(len, vars(self).values()))) > 1:
            counts = {name: len(column) for name, column in vars(self).items()}
            raise ValueError(f"{type(self).__name__} needs arrays of one length, got {counts}")

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self: RowsT, rows: Any) -> RowsT:
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
            return self.take(rows, 0)
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        return self._unchecked({name: column[rows] for name, column in vars(self).items()})

    def take(self: RowsT, rows: Array, axis: int) -> RowsT:
        """As an array's own, which is some three times as quick as indexing it."""
        return self._unchecked({name: each.take(rows, axis) for name, each in vars(self).items()})

    def __setitem__(self: RowsT, rows: Any, values: RowsT) -> None:
        for name, column in vars(self).items():
            column[rows] = vars(values)[name]

    def replace(self: RowsT, **columns: Array) -> RowsT:
        return type(self)(**vars(self) | columns)

    def _unchecked(self: RowsT, columns: dict[str, Any]) -> RowsT:
        chosen = object.__new__(type(self))  # a frame does this dozens of times
        vars(chosen).update(columns)
        return chosen

    @classmethod
    def concatenate(cls: type[RowsT], parts: Sequence[RowsT]) -> RowsT:
        def joined(name: str, first: Any) -> Any:
            join = type(first).concatenate if isinstance(first, Rows) else np.concatenate
            return join([vars(part)[name] for part in parts])

        return cls(**{name: joined(name, first) for name, first in vars(parts[0]).items()})


def rows(*columns: Array | Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Zip columns, with arrays as Python's own numbers."""
    plain = (column.tolist() if hasattr(column, "tolist") else column for column in columns)
    return zip(*plain, strict=True)


def named_rows(columns: Mapping[str, Array | Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in rows(*columns.values())]


def lengths(vectors: Array) -> Array:
    """(..., D) -> (...). On small arrays it is much quicker than `np.linalg.norm`."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def among(ids: Array, chosen: Collection[int]) -> Array:
    """`np.isin` for a set that is usually empty."""
    return np.isin(ids, list(chosen)) if chosen else np.zeros(len(ids), bool)
