"""No guess changes a number, or drops a row or a column."""

import json
import uuid

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import rayident
from rayident import InputError, Model
from rayident.data.table.table import Table
from rayident.runs.plan import Plan
from rayident.settings import Settings
from rayident.sklearn import SymbolicClassifier, SymbolicRegressor
from tests.cases import BRIEF, FILES, columns_of, fit, saved
from tests.support import process

GERMAN = pd.read_csv(FILES / "de.csv", sep=";", decimal=",")
ENGLISH = pd.read_csv(FILES / "en3.csv")
SUM = Model(formula="a + b", target="y")


def candidates(source, target="y", **settings):
    source = FILES / source if isinstance(source, str) else source
    return [*map(str, Plan.of("fit", source, Settings(target=target, **settings)).dataset.candidates.variables)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("de.csv", {}),
        ("de.csv", {"decimal": ",", "delimiter": ";", "header": 1, "encoding": "cp1251"}),
        ("titles.csv", {"header": 3}),
    ],
)
def test_what_a_file_shows_wins_over_what_a_model_remembers(tmp_path, name, options):
    model = fit(name, **options).model
    expected = model.predict(ENGLISH)
    assert expected[0] == pytest.approx(15.9, abs=0.1)
    tabs = saved(tmp_path, ENGLISH.to_csv(sep="\t", index=False).encode("utf-16"))
    for source in (FILES / "en3.csv", tabs, ENGLISH.astype(str)):
        np.testing.assert_allclose(model.predict(source), expected)


def test_a_remembered_mark_only_makes_thousands_where_there_were_some(tmp_path):
    german, english = (
        fit("de.csv").model,
        fit(GERMAN).model.model_copy(update={"reading": fit("titles.csv").model.reading}),
    )
    for model, row in [(german, "6.096;37.545"), (english, "6,096;37,545")]:
        with pytest.raises(InputError, match="--decimal"):
            model.predict(saved(tmp_path, f"a;b\n{row}\n"))
    large = fit(saved(tmp_path, GERMAN.assign(a=GERMAN["a"] * 1000).to_csv(sep=";", decimal=",", index=False))).model
    assert large.predict(saved(tmp_path, "a;b\n6.096;37\n")) == large.predict({"a": [6096], "b": [37]})


def test_a_remembered_encoding_settles_what_a_file_leaves_open(tmp_path):
    frame = GERMAN.rename(columns={"a": "Поток"})
    model = fit(saved(tmp_path, frame.to_csv(index=False).encode("cp1251")), encoding="cp1251").model
    for encoding in ("cp1251", "utf-8"):
        new = saved(tmp_path, frame.to_csv(index=False).encode(encoding))
        np.testing.assert_allclose(model.predict(new), model.predict(frame))


def test_points_beside_plain_integers_are_asked_about():
    with pytest.raises(InputError, match=r"'1\.126'.*--decimal"):
        columns_of("thousands.tsv")
    facts = columns_of("thousands.tsv", decimal=",")["n"]
    assert (facts.low, facts.high) == (315, 2687)


def test_one_unit_throughout_makes_numbers(tmp_path):
    table = Table.read(FILES / "units.csv")
    assert [table.numbers(name)[0] for name in ("mass", "share", "price")] == [6, 37.5, 1877]
    assert candidates("units.csv") == ["mass", "share", "price", "a"]
    table = Table.read(saved(tmp_path, "a;b;c;d\n1,5 m³/h;-3,25 €;5 kg;5k\n0;1.200,5 €;500 g;500\n2 m³/h;;6 kg;7k\n"))
    np.testing.assert_array_equal([table.numbers("a"), table.numbers("b")], [[1.5, 0, 2], [-3.25, 1200.5, np.nan]])
    assert table.column("c").kind == table.column("d").kind == "text"


def test_another_unit_is_refused():
    model = fit(GERMAN.assign(a=GERMAN["a"].astype(str) + " kg", b=GERMAN["b"].astype(str) + "%")).model
    assert model.predict({"a": ["6 kg"], "b": ["40%"]}) == model.predict({"a": [6], "b": [40]})
    for row, complaint in [({"a": ["6000 g"], "b": [40]}, "in g, but .* kg"), ({"a": [6], "b": [0.4]}, "in shares")]:
        with pytest.raises(InputError, match=complaint):
            model.predict(row)


@pytest.mark.parametrize("name", ["percent-target.csv", "percent-target2.csv", "censored-target.csv"])
def test_a_quantity_is_no_class(name):
    model = fit(name).model
    assert model.labels is None and model.train.r2 > 0.9


def test_spellings_of_one_number_are_one_class():
    assert fit("one.csv", task="classification").model.labels == [1, 2]


def test_na_may_be_a_name():
    for options in ({}, {"missing": "none"}):
        result = fit("na-level.csv", **options)
        assert result.rows.unused == 0 and result.model.levels["region"] == ["AS", "EU", "NA"]
        assert np.isfinite(result.model.predict({"region": ["NA"], "a": [3]})).all()
        assert fit("na-label.csv", **options).model.labels == ["AS", "EU", "NA"]
    graded = process() | {"grade": np.resize(["good", "poor", "fair", "NA"], 400)}
    assert (fit(graded).rows.unused, fit(graded, missing="none").rows.unused) == (100, 0)


@pytest.mark.parametrize(
    "title", ["\tRig seven log (a,b,c,d,y)", "The log of rig seven, as it was on Monday", "Rig log"]
)
def test_the_words_of_a_title_are_no_names(tmp_path, title):
    body = (FILES / "title-words.txt").read_text().split("\n", 1)[1]
    assert candidates(saved(tmp_path, f"{title}\n{body}"), "x5") == ["x1", "x2", "x3", "x4"]


@pytest.mark.parametrize(
    ("source", "sums"),
    [
        ("blank-row.csv", [11, None, 33, None, 55]),
        ("max.csv", [11, 22, 33, 44]),
        ("last-empty.csv", [11, 22, 33, None]),
        ("censored-first.csv", [None, 22, 33, 44, 55]),
        ("a,b\n,\n2,20\n,\n", [None, 22, None]),
        ("a,b\n-,-\n2,20\n3,30\n", [None, 22, 33]),
        ("a,b\nstopped,stopped\n2,20\n3,30\n", [None, 22, 33]),
        ("a,b\n1,10\ninf,20\n3,30\n4", [11, None, 33, None]),
        ("a,b\nkg,m/s\n1,10\n2,20\n", [11, 22]),
        ("firm,a,b\nEni,1,10\nBP,2,20\nTotal,4,40\n", [11, 22, 44]),
        ("firm,a,b\nEni,1,10\nBP,2,20\nMax,5,50\nTotal,8,80\nMedian,2,20\n", [11, 22, 55]),
    ],
)
def test_a_prediction_for_each_row(tmp_path, source, sums):
    path = saved(tmp_path, source) if "\n" in source else FILES / source
    np.testing.assert_array_equal(SUM.predict(path), np.array(sums, float))


def test_a_single_column_keeps_its_empty_lines(tmp_path):
    np.testing.assert_array_equal(Model(formula="2*a").predict(saved(tmp_path, "a\n1\n\n3\n")), [2, np.nan, 6])


def test_dashes_without_a_time_are_units():
    assert len(Model(formula="2*u").predict(FILES / "units-row.csv")) == 40


def test_a_doubling_series_has_no_totals():
    assert Table.read(FILES / "doubling.csv").rows == 16
    assert Table.read({"a": [1, 1, 2, 4, 8, 16, 32], "b": [2, 2, 4, 8, 16, 32, 64]}).rows == 7


@pytest.mark.parametrize(
    ("name", "column"), [("reynolds.csv", "Reynolds no"), ("runtime.csv", "runtime"), ("counter.csv", "cycle")]
)
def test_a_column_that_could_be_a_measurement_is_used(name, column):
    model = fit(name).model
    assert column in model.columns and model.train.r2 > 0.999


@pytest.mark.parametrize("style", ["[h]:mm:ss", "h:mm:ss"])
def test_elapsed_times_of_a_workbook(tmp_path, style):
    book, days = openpyxl.Workbook(), np.arange(20) / 4
    book.active.append(["elapsed", "y"])
    for row, day in enumerate(days, 2):
        book.active.append([day, day + 0.1])
        book.active.cell(row, 1).number_format = style
    book.save(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(Table.read(tmp_path / "t.xlsx").numbers("elapsed"), days * 86_400)
    assert candidates(tmp_path / "t.xlsx") == ["elapsed"]


def test_json_lines_folders_and_streams(tmp_path):
    table = pa.table(GERMAN)
    (tmp_path / "parts").mkdir()
    for number in range(12):
        pyarrow.parquet.write_table(table[10 * number : 10 * number + 10], tmp_path / f"parts/part-{number}.parquet")
    (tmp_path / "parts/_SUCCESS").touch()
    with pa.ipc.new_stream(tmp_path / "t.arrow", table.schema) as writer:
        writer.write_table(table)
    listed = saved(tmp_path, json.dumps(table.to_pylist(), indent=1), "t.json")
    for source in (FILES / "j.jsonl", listed, tmp_path / "parts", tmp_path / "t.arrow"):
        np.testing.assert_array_equal(Table.read(source).numbers("b"), GERMAN["b"])


def test_keys_of_any_type_are_left_out(tmp_path):
    keys = pa.array([uuid.UUID(int=k << 100 | 255).bytes for k in range(120)], pa.binary(16))
    table = pa.table(GERMAN).append_column("key", keys).append_column("uuid", keys.cast(pa.uuid()))
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    assert candidates(tmp_path / "t.parquet") == ["a", "b"]


def test_columns_with_many_gaps_compete_on_their_rows():
    rng, columns = np.random.default_rng(7), process()
    for name in ("b", "c"):
        columns[name] = np.where(rng.random(400) < 0.47, np.nan, columns[name])
    result = fit(columns, evaluations=20_000)
    assert sorted(result.model.columns) == ["a", "b"] and result.rows.unused == np.isnan(columns["b"]).sum()


def test_public_tables_need_no_word_on_missing_readings(public_data):
    from rayident.data.preparation.checks import suspected_code

    paths = [path for path in public_data.rglob("*.csv*") if path.stem != "index" and path.parent.name != "raw"]
    assert len(paths) > 60
    tables = ((path.name, Table.read(path)) for path in paths)
    assert not [(path, name) for path, table in tables for name in table.names if suspected_code(table, name)]


def test_the_estimators_take_text_and_gaps_as_fit_does():
    frame = pl.DataFrame(process()).with_columns(grade=pl.Series(["A", "B"] * 200))
    frame = frame.with_columns(y=pl.col("y") + 9 * (pl.col("grade") == "A"), a=frame["a"].scatter(5, None))
    expected = rayident.fit(frame, "y", **BRIEF).model.predict(frame)
    assert np.flatnonzero(np.isnan(expected)).tolist() == [5]
    for X in (frame.drop("y"), pd.DataFrame(frame.drop("y").to_dict(as_series=False))):
        np.testing.assert_array_equal(SymbolicRegressor(**BRIEF).fit(X, frame["y"]).predict(X), expected)
    numbers = frame.select("a", "b").to_numpy()
    assert SymbolicClassifier(**BRIEF).fit(numbers, frame["b"] > 2).score(numbers, frame["b"] > 2) > 0.98


def test_a_space_that_does_not_break_is_a_space():
    assert Model(formula="5*(grade == 'Beta mix')").predict({"grade": ["Beta\u00a0mix", "Beta"]}).tolist() == [5, 0]
