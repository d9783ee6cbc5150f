"""Write a simulated reactor's readings as CSV. Its product follows a known formula, and six sensors are useless.

product = 12 + 40*feed*exp(-600/temperature)*pressure/(pressure + 2), plus noise of 0.1
"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv


def readings(rows: int = 3000, seed: int = 0) -> pa.Table:
    rng = np.random.default_rng(seed)
    feed, temperature, pressure = rng.uniform(2, 9, rows), rng.uniform(320, 520, rows), rng.uniform(1, 12, rows)
    columns = {
        "feed": feed,
        "temperature": temperature,
        "pressure": pressure,
        "ambient": rng.normal(290, 6, rows),
        "humidity": rng.uniform(20, 90, rows),
        "vibration": rng.lognormal(0, 0.4, rows),
        "level": rng.uniform(0.3, 0.9, rows),
        "voltage": rng.normal(400, 4, rows),
        "stirrer": rng.choice([200.0, 300.0, 450.0], rows),
        "product": 12 + 40 * feed * np.exp(-600 / temperature) * pressure / (pressure + 2) + rng.normal(0, 0.1, rows),
    }
    return pa.table({name: values.round(3) for name, values in columns.items()})


if __name__ == "__main__":
    pyarrow.csv.write_csv(readings(), sys.argv[1] if len(sys.argv) > 1 else sys.stdout.buffer)
