"""A checkpoint's genomes mean the same whatever becomes of the table of operators, and none can crash a kernel."""

import shutil

import numpy as np
import pytest

import rayident
from rayident.evolution.packing import pack, unpack_plain
from rayident.expression.postfix import END, FIRST_OPERATOR, VARIABLE
from rayident.problems.formulas.genome import NODE
from rayident.runs.checkpoints import read_checkpoint, write_checkpoint
from tests.support import process, write_csv


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genomes")
    rayident.fit(write_csv(folder / "data.csv", process()), "y", out=folder / "run", evaluations=5_000, seed=1)
    return folder / "run"


def edited(original, place, edit_genomes, edit_operators=list):
    def visit(value):
        if isinstance(value, np.ndarray) and value.dtype == NODE:
            edit_genomes(value)
        elif isinstance(value, bytes):
            return pack(visit(unpack_plain(value)))
        elif isinstance(value, dict):
            return {key: visit(part) for key, part in value.items()}
        return [*map(visit, value)] if isinstance(value, list) else value

    state = visit(unpack_plain(read_checkpoint(original)[1]))
    write_checkpoint(shutil.copytree(original, place), pack(state | {"operators": edit_operators(state["operators"])}))
    return place


def test_a_run_goes_on_alike_with_an_operator_inserted(original, tmp_path):
    def shift(genomes):
        genomes["code"][genomes["code"] >= FIRST_OPERATOR] += 1

    shifted = edited(original, tmp_path / "shifted", shift, lambda names: ["another", *names])
    runs = (shifted, shutil.copytree(original, tmp_path / "same"))
    first, second = (rayident.resume(run, extra_evaluations=5_000).front for run in runs)
    assert [model.formula for model in first] == [model.formula for model in second]


def test_an_unknown_operator_is_named(original, tmp_path):
    run = edited(original, tmp_path / "run", id, lambda names: [name.replace("mul", "times") for name in names])
    with pytest.raises(rayident.InputError, match="operator 'times'"):
        rayident.resume(run, extra_evaluations=100)


def beyond_the_table(genomes):
    genomes["value"][genomes["code"] == VARIABLE] = 1000


def without_arguments(genomes):
    genomes["code"][:, 0] = FIRST_OPERATOR


def with_false_lengths(genomes):
    genomes["length"] += 1


def without_an_end(genomes):
    genomes["code"][genomes["code"] == END] = VARIABLE


def with_an_unknown_code(genomes):
    genomes["code"][:, 0] = 100


@pytest.mark.parametrize(
    "damage", [beyond_the_table, without_arguments, with_false_lengths, without_an_end, with_an_unknown_code]
)
def test_a_malformed_genome_is_refused(original, tmp_path, damage):
    with pytest.raises(rayident.InputError, match="genome that does not fit"):
        rayident.resume(edited(original, tmp_path / "run", damage), extra_evaluations=100)
    assert rayident.load(tmp_path / "run").model == rayident.load(original).model
