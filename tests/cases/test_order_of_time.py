"""A command with lags knows the order of time, or stops."""

import logging

import numpy as np
import pandas as pd
import pytest

from rayident import InputError, Model
from tests.cases import FILES, columns_of, fit, saved

DELAY = Model(formula="2*u[t-2]", target="y")
RECORD = pd.read_csv(FILES / "two-times.csv", parse_dates=["time"]).drop(columns="installed")
TIMES = RECORD["time"].dt


def newest_first(folder, **columns):
    return saved(folder, RECORD.drop(columns="time").assign(**columns)[::-1].to_csv(index=False))


def test_a_fit_on_epoch_seconds_does_not_look_into_the_future():
    assert fit("rev-smooth.csv", lags="0:3").model.formula == "2.0*u[t-2]"


@pytest.mark.parametrize("name", ["rev-epoch.csv", "rev-cet.csv", "two-times.csv", "compact-time.csv"])
def test_a_file_with_its_own_way_of_writing_times(name):
    assert DELAY.score(FILES / name).rmse < 1e-12
    assert fit(name, lags="0:10m").model.period == 300


@pytest.mark.parametrize(
    "spelling",
    [
        *["%b %d, %Y %H:%M", "%Y%m%dT%H%M%S", "%Y%m%dT%H%MZ", "%a %b %d %H:%M:%S %Y", "%A, %d %B %Y %I:%M %p"],
        *["%d-%b-%y %H:%M:%S.000", "%H:%M %d/%m/%Y", "%Y-%m-%d %H:%M:%S GMT+1", "%Y%m%d%H%M", "%d. %m. %Y %H.%M"],
        *["%b %d %H:%M:%S", "%H.%M.%S", "%Y-%m-%d %H:%M:%S,000 IST", "%Y%m%d %H%M%S"],
    ],
)
def test_spellings_of_times(tmp_path, spelling):
    model = DELAY.model_copy(update={"period": 300})
    assert model.score(newest_first(tmp_path, logged=TIMES.strftime(spelling))).rmse < 1e-12


def test_numbers_as_times(tmp_path):
    seconds = 300 * np.arange(len(RECORD))
    for columns in (
        {"x": 1_894_579_200_000 + 1000 * seconds},
        {"Time [s]": seconds},
        {"date": 47_000 + seconds / 86_400},
    ):
        assert DELAY.score(newest_first(tmp_path, **columns)).rmse < 1e-12
    assert DELAY.score(RECORD.drop(columns="time").assign(T=90 - seconds / 3000)).rmse < 1e-12
    with pytest.raises(InputError, match="could count any unit"):
        fit(newest_first(tmp_path, t=seconds), lags="0:10m")


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"time": TIMES.strftime("%d janvier %Y à %Hh%M")}, "'14 janvier 2030 à 16h35' .* cannot be read as a time"),
        ({"time": TIMES.strftime("%Y-%m-%d %H:%M").mask(RECORD.index == 50, "soon")}, "'soon' in data row 150"),
        ({"sample": RECORD.index}, "'sample' counts down"),
        ({"hour": TIMES.hour, "minute": TIMES.minute}, "'hour' counts down"),
    ],
)
def test_an_order_in_doubt_stops_the_command(tmp_path, columns, complaint):
    with pytest.raises(InputError, match=complaint):
        DELAY.score(newest_first(tmp_path, **columns))


def test_rows_without_a_time_never_change_the_period():
    assert fit("date-once.csv", lags="0:2").model.period == 3600
    with pytest.raises(InputError, match="100 rows have none, such as data row 2 "):
        DELAY.score(FILES / "blank-times.csv")
    assert DELAY.score(RECORD.assign(time=RECORD["time"].mask(RECORD.index == 50))).rmse < 1e-12


def test_no_lag_reaches_across_a_blank_row(tmp_path):
    lines = RECORD.drop(columns="time").to_csv(index=False).splitlines()
    path = saved(tmp_path, "\n".join([*lines[:51], ",", *lines[52:]]))
    assert DELAY.score(path).rmse < 1e-12
    assert np.flatnonzero(np.isnan(DELAY.predict(path))).tolist() == [0, 1, 50, 51, 52]


def test_lab_values_without_a_zone_are_in_the_logs_local_time(tmp_path):
    model, lab = Model(formula="2*u", target="y"), FILES / "lab-naive.csv"
    assert model.score(FILES / "sensors-tz.csv", target_file=lab).rmse < 1e-12
    logged = pd.read_csv(FILES / "sensors-tz.csv")
    in_utc = logged.assign(time=pd.to_datetime(logged["time"], utc=True))
    with pytest.raises(InputError, match="--time-zone"):
        model.score(in_utc, target_file=lab)
    assert model.score(in_utc, target_file=lab, time_zone="Europe/Vienna").rmse < 1e-12


def test_a_file_keeps_its_own_time_zone(tmp_path):
    assert columns_of("where-tz.csv")["time"].low == "2030-01-14T00:00:00+09:00"
    for moment in ("2030-01-14 12:00", "2030-01-14 03:00Z"):
        assert fit("where-tz.csv", where=f"time < '{moment}'").rows.unused == 56
    hours = pd.date_range("2030-01-31 22:00", periods=4, freq="h", tz="Asia/Tokyo")
    frame = pd.DataFrame({"time": hours, "y": [1.0, 1, 2, 2]})
    for source in (frame, saved(tmp_path, frame.to_csv(index=False))):
        biases = {month: errors.bias for month, errors in Model(formula="0").score_by(source, "month", "y").items()}
        assert biases == {"2030-01": -1, "2030-02": -2, "": -1.5}


@pytest.mark.parametrize("seed", range(20))
def test_a_few_rows_with_jitter_have_the_models_period(seed):
    jitter = pd.to_timedelta(np.random.default_rng(seed).uniform(-15, 15, 6), "s")
    rows, model = RECORD[:6].assign(time=RECORD["time"][:6] + jitter), DELAY.model_copy(update={"period": 300})
    np.testing.assert_array_equal(model.predict(rows)[2:], rows["y"][2:])
    with pytest.raises(InputError, match="apart"):
        model.model_copy(update={"period": 240}).predict(rows)


def test_no_cell_is_falsely_said_to_be_missing(caplog):
    caplog.set_level(logging.INFO)
    Model(formula="2*u + 5*(grade == 'Alpha') + 1e-20*time").score(FILES / "timed.csv", "y")
    fit("timed.csv", inputs="time,u")
    assert "count as missing" not in caplog.text


def test_absurd_lags_are_refused_before_any_is_listed():
    for lags in ({"target_lags": "1:999999999"}, {"lags": "0:999999999"}):
        with pytest.raises(InputError, match="the limit is 100,000"):
            fit("dyn.csv", **lags)
