import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

from rayident import InputError
from rayident.data.labels import read_classes
from rayident.data.names import match_columns
from rayident.data.table import Table
from tests.support import process, write_csv


def test_every_source_gives_the_same_numbers(tmp_path):
    columns = process(50)
    plain = write_csv(tmp_path / "t.csv", columns)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    (tmp_path / "windows.csv").write_bytes(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    frames = [pa.table(columns), pl.DataFrame(columns), pd.DataFrame(columns, index=np.arange(50)[::-1] ** 2)]
    for source in [*tmp_path.iterdir(), str(plain), *frames]:
        table = Table.read(source)
        assert table.names == list(columns)
        np.testing.assert_array_equal(table.numbers("y"), columns["y"])


def test_several_files_are_matched_by_name():
    table = Table.read([{"a": [1, 2], "b": [3, 4]}, {"b": [5.5], "a": [6]}])
    assert table.numbers("b").tolist() == [3, 4, 5.5]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no data rows"),
        (b"a,b\n1,2\n3\n", "Row #3: Expected 2 columns, got 1"),
        (b"a,b\n1,2\n,3\n", "row 2 of .*'a' is empty"),
        (b"a,b\n1,2\nNaN,3\n", "row 2 of .*'a' is empty or marked as missing"),
        (b"a,b\n1,2\n2,3\nBad,3\n", "row 3 of .*'a' is 'Bad', which is not a number"),
        (b"a,b\n1,2\n-inf,3\n", "row 2 of .*'a' is infinite"),
        (b"a,b\n2024-01-01,2\n", "'2024-01-01', which is not a number"),
        (b"a,a\n1,2\n", "2 columns of .* are named 'a'"),
        (b"a;b\n1;2\n", "with commas"),
        (b"a,\xb5\n1,2\n", "not UTF-8"),
        (b"A,b\n1,2\n", "Did you mean 'A'"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, complaint):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        Table.read(tmp_path / "t.csv").numbers("a")


def test_missing_and_broken_files(tmp_path):
    for name in ("t.parquet", "t.csv.gz"):
        with pytest.raises(InputError, match="No such file"):
            Table.read(tmp_path / name)
        (tmp_path / name).write_text("a,b\n1,2\n")
        with pytest.raises(InputError, match=f"Cannot read .*{name}"):
            Table.read(tmp_path / name)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("10 9 10", [9, 10]), ("02 01", ["01", "02"]), ("1.5 1.0", [1.0, 1.5]), ("None NA", ["NA", "None"])],
)
def test_labels_keep_their_spelling(tmp_path, cells, labels):
    (tmp_path / "t.csv").write_text("\n".join(["y", *cells.split()]))
    found, indices = read_classes(Table.read(tmp_path / "t.csv", as_text=["y"]), "y")
    assert list(map(repr, found)) == list(map(repr, labels))
    assert [str(found[index]) for index in indices] == cells.split()


def test_known_labels_are_recognised_in_another_spelling():
    labels, indices = read_classes(Table.read({"y": ["2.0", "3", "1.0"]}), "y", known=[1, 2])
    assert (labels, indices.tolist()) == ([1, 2, "3"], [1, 2, 0])


def test_names_globs_and_lists(tmp_path):
    table = Table.read({name: [1] for name in ("T1", "T2", "p [bar]", "a,b", "a", "b")})
    (tmp_path / "list").write_text("T2\n\np [bar]\n")
    assert match_columns(["T*, a"], table) == {"T1", "T2", "a"}
    assert match_columns(["a,b", f"@{tmp_path / 'list'}"], table) == {"a,b", "T2", "p [bar]"}
    with pytest.raises(InputError, match="no column 'T3'"):
        match_columns(["T1,T3"], table)
