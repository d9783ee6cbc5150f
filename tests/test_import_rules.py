import pytest

from tests.import_rules import lint


@pytest.mark.parametrize(
    ("file", "module"),
    [
        ("pipeline.py", "rayident.cli.terminal"),
        ("evolution/island.py", "rayident.expression.tree"),
        ("evolution/island.py", "rayident.problems.formulas.bank"),
        ("evolution/island.py", "ray"),
        ("cli/fit.py", "ray"),
        ("engines/threads.py", "rayident.problems.formulas.bank"),
        ("problems/formulas/bank.py", "rayident.engines.threads"),
        ("data/table.py", "rayident.models.model"),
    ],
)
def test_a_planted_violation_is_found(file, module):
    outcome = lint({file: f"import {module}"})
    assert outcome.returncode == 1
    assert f"rayident.{file.removesuffix('.py').replace('/', '.')} -> {module}" in outcome.stdout
