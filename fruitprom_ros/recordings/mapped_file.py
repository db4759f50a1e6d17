"""Reading a bag without copying its images."""

import io
import mmap
import os
from pathlib import Path
from typing import Any

_LARGE = 2**19  # bytes


class MappedFile(io.BufferedReader):
    """A binary file whose large reads are views of the page cache, and not copies.

    Copying a raw frame costs about as much as detecting its fruit. Each read has a mapping of its
    own, which ends with its last view, so memory does not grow with the file.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1) -> Any:
        if size is None or size < _LARGE or (start := self.tell()) + size > self._size:
            return super().read(size)
        lead = start % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(self.fileno(), lead + size, access=mmap.ACCESS_READ, offset=start - lead)
        pages.madvise(mmap.MADV_WILLNEED)  # from the disk now, before the detector needs it
        self.seek(start + size)
        return memoryview(pages)[lead:]


def is_mapped(data: bytes | memoryview) -> bool:
    return isinstance(data, memoryview) and isinstance(data.obj, mmap.mmap)
