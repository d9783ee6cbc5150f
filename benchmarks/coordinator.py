"""The driver's serial time in an epoch, and what it predicts for a cluster that this machine cannot hold.

The model: the driver needs `a` for each island and `b` for each actor. A worker needs a time for each of its islands
that is drawn from measured ones. It can begin an epoch once it has ended the last, and the driver has had all answers
of the one before that.
"""

import itertools
import time

import numpy as np

import rayident
from benchmarks.common import data_path, print_header, print_row
from rayident.evolution import archipelago
from rayident.settings import Settings, defaults

DATA = "regression/chemical_1_tower.csv.gz"
CPUS, EPOCHS = 512, 400


def serial_seconds(islands, workers):
    """The driver's CPU time for an epoch, in all its threads. Short epochs have reports as large as long ones."""
    marks = []

    def watch(_):
        marks.append(time.process_time())

    options = {"islands": islands, "workers": workers, "population": 8, "evaluations": 600 * islands, "seed": 1}
    archipelago._EPOCH_GROWTH, archipelago._FIRST_EPOCH_WORK = 1, 1
    quiet = {"checkpoint_interval": 1e6, "sliding_window": "off", "search_rows": 100}
    rayident.fit(data_path(DATA), "target", engine="ray", watch=watch, **quiet, **options)
    return np.median(np.diff(marks)[2:])


def real_epochs(workers):
    """Each worker's seconds in the full-length epochs, and the share of the time that the workers were busy."""
    seconds, order = [], archipelago.Archipelago._order

    def order_and_note(*arguments):
        wait = order(*arguments)

        def wait_and_note():
            answers = wait()
            seconds.append((time.monotonic(), *(answer.seconds for answer in answers)))
            return answers

        return wait_and_note

    archipelago.Archipelago._order = order_and_note
    islands = defaults.for_machine(Settings(time_limit="10h"), CPUS).islands // CPUS * workers
    options = {"islands": islands, "workers": workers, "time_limit": 45, "sliding_window": "off", "seed": 1}
    rayident.fit(data_path(DATA), "target", engine="ray", **options)
    archipelago.Archipelago._order = order
    ends, *busy = np.array(seconds[26:-6]).T
    return np.array(busy)[:, 1:], np.mean(busy, axis=0)[1:].sum() / (ends[-1] - ends[0]), islands // workers


def predicted_efficiency(measured, actors, serial):
    """Each actor repeats a measured series from a random epoch on, so that slow stretches last as long as they did."""
    rng = np.random.default_rng(0)
    places = (rng.integers(measured.shape[1], size=actors) + np.arange(EPOCHS)[:, None]) % measured.shape[1]
    work = measured[rng.integers(len(measured), size=actors), places]
    ends, ordered = np.zeros(actors), [0.0, serial]
    for epoch, own in enumerate(work):
        ends = np.maximum(ends, ordered[epoch]) + own
        ordered.append(max(ends.max(), ordered[-1]) + serial)
    return work.mean(axis=1).sum() / ends.max()


def main():
    measured = {workers: real_epochs(workers) for workers in (1, 2)}
    cases = [*itertools.product((16, 128, 512, 2048), [2]), (16, 1), (16, 4), (16, 8)]
    seconds = [serial_seconds(*case) for case in cases]
    design = np.array([(1, *case) for case in cases]) / np.array(seconds)[:, None]
    fixed, a, b = np.linalg.lstsq(design, np.ones(len(cases)))[0]
    print_header("islands", "actors", "serial time, ms", "fitted")
    for (islands, actors), own in zip(cases, seconds, strict=True):
        print_row(islands, actors, f"{1e3 * own:.1f}", f"{1e3 * (fixed + a * islands + b * actors):.1f}")
    print(f"\na = {1e6 * a:.0f} microseconds an island, b = {1e6 * b:.0f} an actor.\n")

    print_header("actors", "epoch, s", "serial time, s", "predicted efficiency", "measured")
    for actors in (1, 2, CPUS):
        epochs, busy, each = measured[min(actors, 2)]
        serial = fixed + actors * (a * each + b)
        shares = f"{predicted_efficiency(epochs, actors, serial):.1%}", f"{busy:.1%}" if actors in measured else ""
        print_row(actors, f"{epochs.mean():.2f}", f"{serial:.3f}", *shares)


if __name__ == "__main__":
    main()
