"""Write readings of a simulated pump, each with its state: python examples/pump.py pump.csv"""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv

ROWS = 2_000

rng = np.random.default_rng(0)
speed, suction, ambient = rng.uniform(900, 3000, ROWS), rng.uniform(0.4, 3, ROWS), rng.uniform(5, 35, ROWS)
vibration = rng.gamma(4, 0.9, ROWS)
bearing = ambient + 0.012 * speed + 3 * vibration + rng.normal(0, 3, ROWS)
cavitates = speed / suction * rng.lognormal(0, 0.04, ROWS) > 2600
is_worn = (vibration + rng.normal(0, 0.2, ROWS) > 5) & (bearing > 60)
columns = {"speed": speed, "suction": suction, "ambient": ambient, "vibration": vibration, "bearing": bearing}
table = {name: values.round(2) for name, values in columns.items()}
table["state"] = np.select([cavitates, is_worn], ["cavitation", "worn"], "fine")
pyarrow.csv.write_csv(pa.table(table), sys.argv[1])
