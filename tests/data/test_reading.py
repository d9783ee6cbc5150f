"""Files as users save them give the numbers of their clean twin, or a message that names the cause."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from rayident import InputError
from rayident.data.files import sources, text_files
from rayident.data.files.wishes import Wishes
from rayident.data.table.labels import read_classes
from rayident.data.table.names import match_columns
from rayident.data.table.table import Table, read_recordings
from rayident.settings.reading import Reading
from tests.support import process, write_csv

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "when": pd.date_range("2030-01-10 08:00", periods=90, freq="2h"),
        "flow": RNG.uniform(900, 4000, 90).round(2),
        "T °C": RNG.uniform(-9, 30, 90).round(1),
        "grade": RNG.choice(["A", "Öl", "B, old"], 90),
        "y": RNG.normal(size=90).round(3),
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)


def read(source, **reading):
    return Table(read_recordings(source, Wishes(Reading(**reading))), Reading(**reading))


def saved(tmp_path, content, name="t.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def spelled(number, sep=",", when="%Y-%m-%d %H:%M"):
    return FRAME.to_csv(index=False, sep=sep, float_format=number, date_format=when)


def assert_is_the_frame(table):
    assert table.rows == len(FRAME)
    for name in ("flow", "T °C", "y"):
        np.testing.assert_array_equal(table.numbers(name), FRAME[name])
    assert table.column("grade").texts().to_pylist() == FRAME["grade"].tolist()
    np.testing.assert_array_equal(table.numbers("when"), FRAME["when"].to_numpy("datetime64[s]").astype(float))


VARIANTS = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "colour codes in a title": "\x1b[31mLog\x1b[0m\n" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "decomposed accents": CLEAN.replace("Ö", "O\u0308"),
    "tabs and spaced dates": spelled(str, "\t", "%d %b %Y %H:%M"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "space after commas": CLEAN.replace(",", ", ").replace(",  old", ", old"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H.%M.%S"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": spelled("{:,}".format),
    "thousands points": spelled(lambda x: f"{x:_}".replace(".", ",").replace("_", "."), ";"),
    "thousands spaces": spelled(lambda x: f"{x:_}".replace(".", ",").replace("_", "\u202f"), ";"),
    "typographic minus": spelled(lambda x: str(x).replace("-", "\u2212")),
    "brackets": spelled(lambda x: f"({-x})" if x < 0 else str(x), when="%m/%d/%Y %I:%M %p"),
    "trailing minus": spelled(lambda x: f"{-x}-" if x < 0 else str(x), when="%Y/%m/%d %H:%M:%S.000"),
    "titles": "Plant log, unit 3\nExported,2030-02-01\n\n" + CLEAN,
    "padded title": "Plant log,,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "units": HEADER + ",m³/h,°C,-,1\n" + BODY,
    "group names": ",Process,Process,Lab,Lab\n" + CLEAN,
    "names in capitals, padded": HEADER.upper().replace(",", " , ") + BODY,
    "footer": CLEAN + "\nRows: 90\nEnd of report\n",
    "totals": CLEAN + "Total,1,2,,3\nMean,4,5,,6\n",
    "bare totals": CLEAN + f",{FRAME['flow'].sum()},{FRAME['T °C'].sum()},,\n",
    "cut off": CLEAN + "2030-02-01 00:00:00,12",
    "empty rows": HEADER + "".join(LINES[:5]) + "\n  \n,,,,\n" + "".join(LINES[5:]) + ",,,,\n" * 100,
    "joined files": HEADER + "".join(LINES[:50]) + HEADER + "".join(LINES[50:]),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "trailing commas below the header": HEADER + BODY.replace("\n", ",\n"),
    "row labels": FRAME.to_csv(),
    "row labels as R writes them": FRAME.to_csv(index_label=False),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_matches_its_clean_twin(tmp_path, name):
    assert_is_the_frame(read(saved(tmp_path, VARIANTS[name])))


def test_blocks_join_up(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "_HEAD_BYTES", 2000)
    monkeypatch.setattr(text_files, "_LEAST_BLOCK_BYTES", 200)
    monkeypatch.setattr(text_files, "_BLOCK_BYTES_FOR_A_COLUMN", 1)
    for name in (
        "utf-16",
        "windows",
        "old mac",
        "all quoted",
        "decimal commas",
        "footer",
        "empty rows",
        "joined files",
    ):
        assert_is_the_frame(read(saved(tmp_path, VARIANTS[name])))


def test_every_format_and_frame_gives_the_same_table(tmp_path):
    for suffix, module in [("gz", gzip), ("bz2", bz2), ("xz", lzma)]:
        saved(tmp_path, module.compress(CLEAN.encode()), f"t.csv.{suffix}")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    FRAME.to_parquet(tmp_path / "t.parquet", row_group_size=40)
    pyarrow.feather.write_feather(FRAME, tmp_path / "t.feather")
    FRAME.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frames = [pa.table(FRAME), pl.DataFrame(FRAME.to_dict("list")), FRAME.set_index("when"), FRAME.to_dict("list")]
    for source in [*tmp_path.iterdir(), *frames, FRAME.astype({"grade": "category"})]:
        assert_is_the_frame(read(source))


def test_no_header_and_runs_of_spaces(tmp_path):
    values = FRAME[["flow", "T °C", "y"]].to_numpy()
    np.savetxt(tmp_path / "t.dat", values, "%12.3f")
    for source in (tmp_path / "t.dat", values):
        table = read(source)
        assert table.names == ["x1", "x2", "x3"]
        np.testing.assert_array_equal(table.numbers("x2"), values[:, 1])


@pytest.mark.parametrize("delimiter", " ,")
def test_a_header_as_numpy_writes_it(tmp_path, delimiter):
    np.savetxt(tmp_path / "t.txt", np.eye(2), delimiter=delimiter, header=f"a{delimiter}b")
    assert read(tmp_path / "t.txt").numbers("a").tolist() == [1, 0]


@pytest.mark.parametrize("header", ["0,1,2", "400,402,y"])
def test_names_may_be_numbers(tmp_path, header):
    table = read(saved(tmp_path, header + "\n" + "1.5,2.5,3.5\n" * 9))
    assert (table.names, table.rows) == (header.split(","), 9)


def test_repeated_names_are_numbered(tmp_path):
    assert read(saved(tmp_path, "a,a,a_2,,a\n1,2,3,4,5\n")).names == ["a", "a_3", "a_2", "x4", "a_4"]


def test_markers_and_a_stray_word_are_missing_readings(tmp_path):
    cells = ["1.5", "NA", "NaN", "#N/A", "Bad", "", "shut down", "-200", "2.5"]
    table = read(saved(tmp_path, "a,b\n" + "".join(f"{cell},1\n" for cell in cells)), missing=["a=-200"])
    assert table.column("a").kind == "number" and table.column("a").words.to_pylist() == ["shut down"]
    np.testing.assert_array_equal(table.numbers("a"), [1.5, *[np.nan] * 7, 2.5])


def test_an_ambiguous_separator_is_settled_by_the_option(tmp_path):
    for text, commas, points in [('a,b\n"1,234",1\n', 1.234, 1234), ("a;b\n1.234;1\n", 1234, 1.234)]:
        with pytest.raises(InputError, match="--decimal"):
            read(saved(tmp_path, text)).numbers("a")
        assert [read(tmp_path / "t.csv", decimal=mark).numbers("a")[0] for mark in ",."] == [commas, points]


def test_a_column_with_the_other_decimal_mark_is_refused_and_not_left_out(tmp_path):
    table = read(saved(tmp_path, "a;b;c\n" + "1,5;2,5;12.50\n" * 9))
    assert table.column("c").kind == "number" and table.numbers("a")[0] == 1.5
    with pytest.raises(InputError, match="unclear decimal mark"):
        table.numbers("c")


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME[:20].to_excel(book, sheet_name="January", index=False)
        FRAME.to_excel(book, sheet_name="All", index=False)
    with pytest.raises(InputError, match=r"'January', 'All'\. Choose one with --sheet"):
        read(tmp_path / "t.xlsx")
    assert_is_the_frame(read(tmp_path / "t.xlsx", sheet="all"))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no data rows"),
        (b"a,b\n1,2\n3\n4,5\n6,7\n8,9\n", "Line 3 of .* has 1 cells"),
        (b"a,b\n1,2\n3,4,5\n4,5\n6,7\n8,9\n", "Line 3 of .* has 3 cells"),
        (b"a,b\n1,2\n-inf,3\n", "row 2 of .*'a' is infinite"),
        (b'a,b\n1.5,2\n2.5,3\n"3,5",4\n', "'3,5' in data row 3 .* decimal mark"),
        (b"a,b\n" + b"1,2\n" * 20 + b'1,"2\n' + b"1,2\n" * 20, "quote .* not closed"),
        (b"a,b\n1,2\n1," + b"x" * 200_000 + b"\n", "longer than the limit of 131,072"),
        (b"a," * 100_001 + b"\n" + b"1," * 100_001, "limit is 100,000"),
        (b"aa,b\n1,2\n", "Did you mean 'aa'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(saved(tmp_path, content)).numbers("a")


def test_missing_and_broken_files(tmp_path):
    for name in ("t.parquet", "t.csv.gz", "t.zip", "t.xlsx", "t.feather"):
        with pytest.raises(InputError, match="No such file"):
            read(tmp_path / name)
        with pytest.raises(InputError, match=f"Cannot read .*{name}"):
            read(saved(tmp_path, "a,b\n1,2\n", name))


def test_what_unpacks_beyond_the_limits_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_LEAST_UNPACKED_BYTES", 100_000)
    monkeypatch.setattr(sources, "_LEAST_CELLS", 1000)
    pyarrow.parquet.write_table(pa.table({"a": np.zeros(1_000_000)}), tmp_path / "t.parquet")
    for path in (tmp_path / "t.parquet", saved(tmp_path, gzip.compress(b"1,2\n" * 3_000_000), "t.csv.gz")):
        with pytest.raises(InputError, match="unpacks to"):
            read(path)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="reaches to the cell XFD1000000"):
        read(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("name", "by_pandas"),
    [
        ("AirQualityUCI.csv", lambda path: pd.read_csv(path, sep=";", decimal=",").dropna(how="all")),
        ("AirQualityUCI.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("ann-train.data", lambda path: pd.read_csv(path, sep=r"\s+", header=None)),
        ("dataBenchmark.csv", pd.read_csv),
        ("Concrete_Data.xls", lambda path: pd.read_excel(path, engine="xlrd")),
    ],
)
def test_public_files_give_the_numbers_of_pandas(public_data, name, by_pandas):
    table, frame = read(public_data / "raw" / name), by_pandas(public_data / "raw" / name)
    numeric = [place for place, kind in enumerate(frame.dtypes) if kind.kind in "fi"]
    assert len(numeric) >= 5
    for place in numeric:
        np.testing.assert_allclose(table.numbers(table.names[place]), frame.iloc[:, place], rtol=1e-15)


def test_several_files_are_matched_by_name(tmp_path):
    assert read([{"a": [1, 2], "b": [3, 4]}, {"B": [5.5], "a": [6]}]).numbers("b").tolist() == [3, 4, 5.5]
    assert read(write_csv(tmp_path / "t.csv", process(50))).numbers("y").tolist() == process(50)["y"].tolist()


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("10 9 10", [9, 10]), ("02 01", ["01", "02"]), ("1.5 1.0", [1.0, 1.5]), ("None Bad", ["Bad", "None"])],
)
def test_labels_keep_their_spelling(tmp_path, cells, labels):
    found, indices = read_classes(Table.read(saved(tmp_path, "\n".join(["y", *cells.split()])), as_text=["y"]), "y")
    assert list(map(repr, found)) == list(map(repr, labels))
    assert [str(found[index]) for index in indices] == cells.split()


def test_known_labels_are_recognised_in_another_spelling():
    labels, indices = read_classes(Table.read({"y": ["2.0", "3", "1.0", "NA"]}), "y", known=[1, 2])
    assert (labels, indices.tolist()) == ([1, 2, "3"], [1, 2, 0, -1])


def test_names_globs_and_lists(tmp_path):
    table = Table.read({name: [1] for name in ("T1", "T2", "p [bar]", "a,b", "a", "b")})
    (tmp_path / "list").write_text("T2\n\np [bar]\n")
    assert match_columns(["T*, A"], table) == {"T1", "T2", "a"}
    assert match_columns(["a,b", f"@{tmp_path / 'list'}"], table) == {"a,b", "T2", "p [bar]"}
    with pytest.raises(InputError, match="no column 'T3'"):
        match_columns(["T1,T3"], table)
