"""Write a week of a simulated heater's log, the day after it, and hourly lab values, to the current folder.

outlet[t] = 0.85*outlet[t-1] + 0.15*(inlet[t-2] + 0.6*power[t-4]/flow[t-1]), with noise of 0.1 on the reading.
"""

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.signal import lfilter

ROWS_OF_A_DAY = 288
ROWS = 8 * ROWS_OF_A_DAY


def main():
    rng = np.random.default_rng(0)

    def steps(low, high, rows_held):
        return rng.uniform(low, high, ROWS).repeat(rows_held)[:ROWS] + (high - low) / 50 * rng.standard_normal(ROWS)

    inputs = {
        "power": steps(20, 100, 9),
        "flow": steps(1, 3, 14),
        "inlet": steps(8, 20, 23),
        "humidity": steps(30, 80, 40),
    }
    drive = np.roll(inputs["inlet"], 2) + 0.6 * np.roll(inputs["power"], 4) / np.roll(inputs["flow"], 1)
    outlet = lfilter([0.15], [1, -0.85], drive, zi=[0.85 * drive[0]])[0] + 0.1 * rng.standard_normal(ROWS)
    inputs["humidity"][rng.random(ROWS) < 0.01] = np.nan
    times = np.datetime64("2030-01-28T00:00:00") + np.arange(ROWS) * np.timedelta64(5, "m")
    table = pa.table(
        {"time": times} | {name: values.round(3) for name, values in (inputs | {"outlet": outlet}).items()}
    )
    week = table[:-ROWS_OF_A_DAY]
    pyarrow.csv.write_csv(week, "week.csv")
    pyarrow.csv.write_csv(table[-ROWS_OF_A_DAY:], "next-day.csv")
    pyarrow.csv.write_csv(week.drop_columns("outlet"), "sensors.csv")
    pyarrow.csv.write_csv(week.select(["time", "outlet"]).take(np.arange(0, len(week), 12)), "lab.csv")


if __name__ == "__main__":
    main()
