"""A file read in many chunks gives what it would give in one."""

import io
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from file_samples import assert_fit, make_csv

import linreg
from linreg.io import decoding, delimited, disk_backed_list, file_columns, formats
from linreg.tables import fitting

ROW_COUNT = 4000


@pytest.fixture
def use_small_chunks(monkeypatch):
    """A function that lowers the size limits, so that a small file is streamed."""

    def use_small_chunks():
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)
        monkeypatch.setattr(formats, "PARQUET_BATCH_CELLS", 1000)
        monkeypatch.setattr(file_columns.FileColumns, "max_cells", 1000)
        monkeypatch.setattr(disk_backed_list, "MAX_BYTES_IN_MEMORY", 10_000)
        monkeypatch.setattr(formats, "MIN_BYTES_FOR_PROGRESS", 0)
        monkeypatch.setattr(fitting, "MEMORY_NOTE_ROWS", 1000)

    return use_small_chunks


def make_mixed_frame():
    random = np.random.default_rng(0)
    late = np.arange(ROW_COUNT) > 0.4 * ROW_COUNT
    frame = pd.DataFrame(
        {
            "name": [f"no. {i}, upstairs" for i in range(ROW_COUNT)],
            "x": random.normal(size=ROW_COUNT) * 1e-7,
            "sparse": np.where(
                late & (random.random(ROW_COUNT) < 0.95), random.normal(size=ROW_COUNT), np.nan
            ),
            "garage": np.where(
                late, random.choice(["Large", "None", "Attached"], ROW_COUNT), "None"
            ),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(99, size=ROW_COUNT), "D"),
            "w": random.integers(4, size=ROW_COUNT),
            "y": random.normal(size=ROW_COUNT),
        }
    )
    frame.loc[ROW_COUNT - 9 :, "garage"] = "Annex"
    frame.loc[3000, "name"] = "two\nlines"
    frame.loc[::50, "y"] = np.nan
    return frame


@pytest.mark.parametrize(
    "options",
    [{}, {"exclude": ["sparse"]}, {"weights": "w", "errors": "hc3"}, {"test_size": 0.25}],
    ids=str,
)
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA"}, "parquet"])
def test_fit_file_many_chunks_match_single_chunk(tmp_path, use_small_chunks, style, options):
    path, frame = tmp_path / "table", make_mixed_frame()
    frame.to_csv(path, index=False)
    single_chunk = linreg.fit_file(path, "y", **options)
    frame.to_parquet(path) if style == "parquet" else frame.to_csv(path, index=False, **style)
    use_small_chunks()
    chunked = linreg.fit_file(path, "y", **options)
    assert chunked.recipe.names == single_chunk.recipe.names
    assert chunked.to_dict()["baselines"] == {"garage": "Annex"}
    assert (chunked.rows_used, chunked.rows_left_out) == (
        single_chunk.rows_used,
        single_chunk.rows_left_out,
    )
    for statistic in ("coefficients", "standard_errors"):
        actual, expected = (
            getattr(result.inference, statistic) for result in (chunked, single_chunk)
        )
        np.testing.assert_allclose(actual, expected, rtol=1e-11)
    assert chunked.metrics.mae == pytest.approx(single_chunk.metrics.mae, rel=1e-12)


@pytest.mark.parametrize("writer", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_predict_file_many_chunks_match_single_chunk(tmp_path, use_small_chunks, writer):
    path = tmp_path / "table"
    writer(make_mixed_frame(), path, index=False)
    model = linreg.fit_file(path, "y").model
    single_chunk = linreg.predict_file(model, path).predictions
    use_small_chunks()
    output = io.StringIO()
    linreg.predict_file(model, path, output)
    written = pd.read_csv(io.StringIO(output.getvalue()))
    assert (len(written), written.name[7]) == (ROW_COUNT, "no. 7, upstairs")
    np.testing.assert_allclose(written.prediction, single_chunk, atol=1e-12)


@pytest.mark.parametrize(("delimiter", "late"), [(",", "2.5"), (";", "2,5"), (";", "2.5")])
def test_number_parser_late_fraction_is_parsed(fit, monkeypatch, delimiter, late):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100_000)
    x = range(100_000)
    content = make_csv(
        f"x{delimiter}y", [*x, late], [*(1 + 2 * i for i in x), 6], delimiter=delimiter
    )
    result = fit(content)
    assert_fit(result, 1, {"x": 2}, rows=100_001)
    assert result.metrics.mae < 1e-9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("12o;5;a", f"Line {ROW_COUNT + 2} has '12o' in column 'x'"),
        ("inf;5;a", f"Line {ROW_COUNT + 2} has 'inf' in column 'x'"),
        ("1.250;5;a", "decimal="),
        ("1;2;a;4", f"Line {ROW_COUNT + 2} has more cells"),
    ],
)
def test_fit_file_late_invalid_row_raises_input_error(fit, use_small_chunks, line, message):
    use_small_chunks()
    content = "x;y;z\n" + "1000;2001;a\n2000;4001;b\n" * (ROW_COUNT // 2) + line + "\n3;7;a\n"
    with pytest.raises(linreg.InputError, match=message):
        fit(content.encode("cp1252"), features=["x"])


def test_number_parser_minority_separator_is_quoted_verbatim(fit, use_small_chunks):
    use_small_chunks()
    with pytest.raises(linreg.InputError, match="Line 2 has '2,5'"):
        fit("x;y\n2,5;6\n" + "2;5\n" * 2 * ROW_COUNT + "1.5;4\n" * ROW_COUNT)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_detect_encoding_non_ascii_within_sample_is_decoded(fit, use_small_chunks, encoding):
    use_small_chunks()
    result = fit(("town,y\n" + "Paris,1\n" * ROW_COUNT + "Sèvres,3\n" * 2).encode(encoding))
    assert_fit(result, 1, {"town=Sèvres": 2}, rows=ROW_COUNT + 2)
    assert ("as cp1252" in " ".join(result.notes)) == (encoding == "cp1252")


def test_fit_file_non_ascii_after_sample_is_utf_8_or_error(fit, use_small_chunks, monkeypatch):
    use_small_chunks()
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 1000)
    content = "town,y\n" + "Paris,1\n" * ROW_COUNT + "Sèvres,3\n" * 2
    assert_fit(fit(content.encode()), 1, {"town=Sèvres": 2})
    with pytest.raises(linreg.InputError, match="encoding='cp1252'"):
        fit(content.encode("cp1252"))
    assert_fit(fit(content.encode("cp1252"), encoding="cp1252"), 1, {"town=Sèvres": 2})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_detect_encoding_sample_ending_inside_character_is_correct(monkeypatch, encoding):
    byte_order_mark = "" if encoding == "utf-8" else "\ufeff"
    data = (byte_order_mark + "g,y\n" + "é€😀,1\n" * 20).encode(encoding)
    for sample_bytes in range(20, 60, 2):
        monkeypatch.setattr(decoding, "SAMPLE_BYTES", sample_bytes)
        assert encoding.upper().startswith(decoding.detect_encoding(io.BytesIO(data)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_detect_encoding_small_table_round_trips(encoding):
    for word in ["Café", "°C", "m²", "€", "µg", "½", "“a”", "±3", "£", "a"]:
        for text in (f"{word},y\n1,2\n", f"g;y\n{word};1,5\n{word}{word};-2,5\n"):
            data = text.encode(encoding)
            detected = decoding.detect_encoding(io.BytesIO(data))
            assert data.decode(detected).removeprefix("\ufeff") == text


def test_fit_file_encoding_change_after_sample_raises_input_error(
    fit, use_small_chunks, monkeypatch
):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 1000)
    use_small_chunks()
    content = ("town,y\nSèvres,3\n" + "Paris,1\n" * ROW_COUNT).encode() + "Sèvres,3\n".encode(
        "cp1252"
    )
    with pytest.raises(linreg.InputError, match="encoding="):
        fit(content)


@pytest.mark.parametrize("line", ["8,7", "Total,16000,a"])
def test_fit_file_late_short_row_or_total_is_excluded(fit, use_small_chunks, line):
    use_small_chunks()
    result = fit("x,y,z\n" + "1,3,a\n2,5,b\n" * (ROW_COUNT // 2) + line + "\n", features=["x"])
    assert_fit(result, 1, {"x": 2}, rows=ROW_COUNT)
    assert result.rows_left_out == 1


def test_fit_file_solver_needing_rows_adds_memory_note(fit, use_small_chunks):
    use_small_chunks()
    result = fit("x,y\n" + "1,3\n2,5\n" * ROW_COUNT, solver="list_least_squares")
    assert_fit(result, 1, {"x": 2})
    assert "needs all 8,000 rows in memory" in result.notes[0]


def test_progress_large_file_sums_to_byte_count(fit, use_small_chunks):
    use_small_chunks()
    steps = []

    @contextmanager
    def record_progress(label, total):
        yield steps.append
        assert sum(steps) == total

    fit("x,y\n" + "1,3\n2,5\n" * 5 * ROW_COUNT, progress=record_progress)
    assert len(steps) > 3


def test_fit_file_tenfold_rows_keep_peak_memory_flat(write_file, use_small_chunks, monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 10_000)
    use_small_chunks()
    peaks = []
    for copies in (2, 2, 20):  # the first run pays for imports
        path = write_file("x,g,y\n" + "1.5,a,3\n2.5,b,5\n4.5,a,8\n3.5,b,1\n" * 1000 * copies)
        tracemalloc.start()
        linreg.fit_file(path, "y")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
