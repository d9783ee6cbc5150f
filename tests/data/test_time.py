import numpy as np
import pandas as pd
import pytest

import rayident
from rayident import InputError
from rayident.data.preparation.prepare import prepare
from rayident.data.table.lab import real_samples
from rayident.expression.tree import Signal
from rayident.settings import Settings

ROWS = 300
RNG = np.random.default_rng(0)
U = RNG.normal(size=ROWS)
TIMES = pd.date_range("2030-01-20", periods=ROWS, freq="30min")
RECORD = pd.DataFrame({"when": TIMES, "u": U, "y": np.roll(U, 2) + 0.1 * RNG.normal(size=ROWS)})
LAGGED = rayident.Model(formula="u[t-2]", target="y")


def prepared(data, **settings):
    return prepare(data, Settings(**{"target": "y", "seed": 0, "lags": "0:2", "validation": 0} | settings)).dataset


def test_newest_first_and_split_into_date_and_time():
    split = RECORD.assign(day=TIMES.strftime("%d/%m/%Y"), clock=TIMES.strftime("%H:%M")).drop(columns="when")
    for data, options in [(RECORD[::-1], {}), (split[::-1], {}), (split[::-1], {"time_column": "day,clock"})]:
        np.testing.assert_array_equal(prepared(data, **options).train[Signal("u", 2)], U[:-2])
        np.testing.assert_array_equal(LAGGED.predict(data, **options)[::-1], [np.nan, np.nan, *U[:-2]])


@pytest.mark.parametrize("start", ["2030-03-29", "2030-10-25"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M%z", "%d.%m.%Y %H:%M %z"])
def test_a_change_of_the_clocks_is_no_gap(start, spelling):
    local = pd.date_range(start, periods=ROWS, freq="30min", tz="Europe/Vienna").strftime(spelling)
    assert len(prepared(RECORD.assign(when=local)).train) == ROWS - 2


def test_the_order_of_dates_is_kept_beside_a_column_of_clock_times():
    split = RECORD.assign(day=TIMES.strftime("%d/%m/%Y"), clock=TIMES.strftime("%H:%M")).drop(columns="when")
    assert prepared(split).table.date_order.usual == "dmy"


def test_no_lag_crosses_a_gap_a_group_or_a_file():
    groups = RECORD.assign(unit=np.resize(["a", "b"], ROWS), when=TIMES[: ROWS // 2].repeat(2))
    np.testing.assert_array_equal(LAGGED.predict(groups, group="unit"), [*[np.nan] * 4, *U[:-4]])
    for data in (RECORD.drop(index=range(100, 110)), [RECORD[:100], RECORD[110:]]):
        assert np.flatnonzero(np.isnan(LAGGED.predict(data))).tolist() == [0, 1, 100, 101]


def test_short_gaps_are_bridged_and_counted(caplog):
    caplog.set_level("INFO")
    data = prepared(RECORD.assign(u=np.where(np.isin(np.arange(ROWS), [50, 51, 90, 91, 92]), np.nan, U)), max_gap="1h")
    np.testing.assert_array_equal(data.table.numbers("u")[[50, 51, 91, 92]], [U[49], U[49], U[89], np.nan])
    assert len(data.train) == ROWS - 2 - 3 and "Bridged by the last reading: 4 cells" in caplog.text


@pytest.mark.parametrize(
    ("times", "complaint"),
    [
        (TIMES[np.r_[:40, 41, 40, 42:ROWS]], "From data row 41 .* to data row 42 .* goes back"),
        (TIMES[np.r_[:40, 39, 41:ROWS]], "row 40 .* row 41 .* stands still"),
        (TIMES[0] + pd.to_timedelta(RNG.exponential(600, ROWS).cumsum(), "s"), "unevenly spaced. From data row"),
        ((TIMES - pd.Timedelta(days=18)).strftime("%d/%m/%Y %H:%M"), "'02/01/2030 00:00' in data row 1 .*--date-order"),
    ],
)
def test_bad_times_are_named_by_their_rows(times, complaint):
    with pytest.raises(InputError, match=complaint):
        prepared(RECORD.assign(when=times))
    assert len(prepared(RECORD.assign(when=times), time_column="none").train) == ROWS - 2


def test_lags_as_times_by_column_and_proposed():
    data = prepared(RECORD.assign(v=U[::-1]), lags="0:2h", column_lags={"v": "3:4"})
    assert [*map(str, data.candidates.variables)] == [
        *["u", "u[t-1]", "u[t-2]", "u[t-3]", "u[t-4]", "mean(u[t-4:t])", "v[t-3]", "v[t-4]"]
    ]
    np.testing.assert_allclose(data.train[Signal("u", 4, 4)], [U[t - 4 : t].mean() for t in range(4, ROWS)])
    delayed = RECORD.assign(v=U[::-1], y=np.roll(U, 14))
    proposed = prepare(delayed, Settings(target="y", seed=0, lags="auto")).settings.column_lags
    assert 14 <= proposed["u"][1] <= 24 and proposed["v"] == (0, 3)


def test_another_sample_period_is_refused():
    model = rayident.fit(RECORD, "y", lags="0:2", evaluations=2000, seed=1).model
    assert (model.period, model.history) == (1800, 2)
    with pytest.raises(InputError, match=r"1:00:00 apart, but .* 0:30:00"):
        model.predict(RECORD[::2])


def test_lab_values_are_joined_by_time(tmp_path):
    lab = RECORD[["when", "y"]][5::10]
    lab.assign(when=lab["when"] + pd.Timedelta("7min")).rename(columns={"when": "taken"}).to_csv(tmp_path / "lab.csv")
    data = prepared(RECORD.drop(columns="y"), target_file=tmp_path / "lab.csv")
    np.testing.assert_array_equal(data.train.rows, lab.index)
    np.testing.assert_allclose(data.train.target, lab["y"])


@pytest.mark.parametrize("how", ["held", "interpolated"])
def test_a_filled_in_target_stops_the_command(how):
    sparse = RECORD["y"].where(np.isin(np.arange(ROWS), [*range(0, ROWS, 10), ROWS - 1]))
    filled = RECORD.assign(y=(sparse.ffill() if how == "held" else sparse.interpolate()).round(5))
    with pytest.raises(InputError, match=f"{how} between 31 real samples.*--target-samples real"):
        prepared(filled)
    assert prepared(filled, target_samples="real").train.rows.tolist() == [*range(10, ROWS, 10), ROWS - 1]


def test_a_slow_target_in_few_digits_is_not_taken_for_held():
    for digits in (0, 1, 3):
        assert len(prepared(RECORD.assign(y=(9 * np.sin(np.arange(ROWS) / 40)).round(digits) + 0.5)).train) == ROWS - 2


@pytest.mark.parametrize("shares", [(0.02, 0.05, 0.93), (0.3, 0.4, 0.3), (0.9, *[0.01] * 10)])
def test_a_coarse_target_is_not_taken_for_filled_in(shares):
    assert real_samples(np.random.default_rng(0).choice(len(shares), 7000, p=shares).astype(float)) is None
