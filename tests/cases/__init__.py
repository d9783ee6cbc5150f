"""Small generated files of the kinds that users have, each with its right result."""

import shutil
from pathlib import Path

import rayident
from rayident.data.preparation.inspection import inspect
from rayident.settings import Settings

FILES = Path(__file__).parent / "files"
BRIEF = {"evaluations": 5_000, "seed": 1}
BRIEF_OPTIONS = ("--engine", "threads", "--evaluations", 5_000, "--seed", 1)


def fit(source, target="y", **settings):
    return rayident.fit(FILES / source if isinstance(source, str) else source, target, **BRIEF | settings)


def columns_of(source, **settings):
    return {facts.name: facts for facts in inspect(FILES / source, Settings(**settings)).columns}


def saved(folder, content, name="new.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def german_run(folder):
    """The data, and the folder of a run that found 2*a + 0.1*b in them."""
    data = shutil.copy(FILES / "de.csv", folder)
    fit(Path(data), out=folder / "de")
    return Path(data), folder / "de"
