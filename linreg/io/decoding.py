"""Detection of a text file's encoding."""

from math import inf
from typing import IO

SAMPLE_BYTES = 4_000_000  # even, so that the sample ends between UTF-16 code units
ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "cp1252"}


def detect_encoding(file: IO[bytes]) -> str | None:
    """Return the encoding of the first `SAMPLE_BYTES` bytes, or None, and rewind `file`."""
    from charset_normalizer import from_bytes  # not needed for Parquet or a named encoding

    sample = file.read(SAMPLE_BYTES)
    file.seek(0)
    end = len(sample)
    while len(sample) == SAMPLE_BYTES and not sample[end - 2 : end].isascii():
        end -= 2  # a truncated multi-byte character would be invalid
    # These arguments disable the scoring of prose, which ranks cp1252 above valid UTF-8 for some
    # tables. The whole sample must still decode.
    match = from_bytes(
        sample[:end], steps=1, chunk_size=1, threshold=inf, cp_isolation=list(ENCODING_NAMES),
        preemptive_behaviour=False,
    ).best()  # fmt: skip
    return ENCODING_NAMES[match.encoding] if match else None
