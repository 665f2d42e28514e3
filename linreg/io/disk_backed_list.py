"""An append-only list that spills to a temporary file."""

import pickle
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

T = TypeVar("T")
MAX_BYTES_IN_MEMORY = 16_000_000


class DiskBackedList(Generic[T]):
    """A list of pickled items, in bounded memory. Append every item before iterating."""

    def __init__(self) -> None:
        self.file = SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        self.offsets: list[int] = []
        weakref.finalize(self, self.file.close)

    def append(self, item: T) -> None:
        self.offsets.append(self.file.tell())
        pickle.dump(item, self.file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[T]:
        for offset in self.offsets:
            self.file.seek(offset)
            yield pickle.load(self.file)
