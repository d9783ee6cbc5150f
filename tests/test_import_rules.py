import ast
import graphlib

import pytest

from tests.import_rules import ROOT, lint


@pytest.mark.parametrize(
    ("file", "module"),
    [
        ("api.py", "rayident.cli.terminal"),
        ("evolution/island.py", "rayident.expression.tree"),
        ("evolution/island.py", "rayident.problems.formulas.bank"),
        ("evolution/island.py", "ray"),
        ("cli/fit.py", "ray"),
        ("engines/threads.py", "rayident.problems.formulas.bank"),
        ("problems/formulas/bank.py", "rayident.engines.threads"),
        ("data/table/table.py", "rayident.model.record"),
        ("fitting/choice.py", "rayident.search.scheduler"),
    ],
)
def test_a_planted_violation_is_found(file, module):
    outcome = lint({file: f"import {module}"})
    assert outcome.returncode == 1
    assert f"rayident.{file.removesuffix('.py').replace('/', '.')} -> {module}" in outcome.stdout


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions count too."""
    files = {path.relative_to(ROOT).with_suffix(""): path for path in (ROOT / "rayident").rglob("*.py")}
    modules = {".".join(name.parts).removesuffix(".__init__"): path for name, path in files.items()}

    def imported_by(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                whole = (f"{node.module}.{each.name}" for each in node.names)
                yield from (name if name in modules else node.module for name in whole)

    graph = {name: {*imported_by(path)} & modules.keys() for name, path in modules.items()}
    assert len([*graphlib.TopologicalSorter(graph).static_order()]) == len(modules) > 100


def test_few_modules_stand_at_the_top():
    assert len([*(ROOT / "rayident").glob("*.py")]) <= 6
