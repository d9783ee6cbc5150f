"""Random models with lags, horizons, gaps, codes, indicators and offsets: every export and every shown form."""

import ast
import ctypes
import json
import shutil
import subprocess

import numpy as np
import onnxruntime
import openpyxl
import pytest
from openpyxl.formula.translate import Translator

import rayident
from rayident import InputError, Model
from rayident.expression.operators import OPERATORS
from rayident.expression.printing import to_text
from rayident.expression.tree import Call, Signal, as_signal, call
from rayident.model.record import Range
from rayident.settings.reading import Reading
from tests.cases import FILES, fit
from tests.exports.readers import from_latex, from_mathml

ROWS, ROWS_OF_A_SHEET = 3_000, 250
LEVELS = ["high", "low", "mid"]
RANGES = {"u": Range(-1, 0, 1), "p": Range(101_300, 101_305, 101_310), "y": Range(-3, 0, 3)}
SMOOTH = [each for each in OPERATORS if each.name in ("add", "sub", "mul", "aq", "square", "min", "max", "sin", "neg")]


def random_model(seed):
    rng = np.random.default_rng(seed)

    def leaf():
        lag = int(rng.integers(4))
        return [
            Signal("u", lag) if lag else "u",
            Signal("u", lag + 3, 3),
            call("sub", Signal("p", lag) if lag else "p", 101_304.4375 + rng.random()),
            Signal("grade", lag, level=LEVELS[rng.integers(3)]),
            float(rng.normal()),
        ][rng.integers(5)]

    def term(depth):
        operator = rng.choice(
            SMOOTH if depth < 2 else [each for each in OPERATORS if each.jumps_with or each in SMOOTH]
        )
        return Call(
            operator, tuple(term(depth - 1) if depth and rng.random() < 0.6 else leaf() for _ in range(operator.arity))
        )

    tree = call("sub", call("add", Signal("u", 1), term(2)), call("mul", -1.25e-7, term(2)))
    if seed % 4:
        first, second = (Signal("y", int(lag)) for lag in rng.integers(1, 5, 2))
        fed = call("add", call("mul", 0.6, first), call("mul", 0.3, call("tanh", call("sub", second, term(1)))))
        tree = call("min", call("add", tree, fed), 30.0625)
    reading = Reading(missing=["u=-200", "p=0", "y=-9999", "grade=unknown"], max_gap=[None, 0, 2][seed % 3])
    horizon = [None, None, 1, int(rng.integers(2, 7))][seed % 4]
    return Model.of([tree], target="y", ranges=RANGES, levels={"grade": LEVELS}, reading=reading, horizon=horizon)


def plant_data():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(own.low, own.high, ROWS) for name, own in RANGES.items()}
    columns["grade"] = rng.choice([*LEVELS, "new"], ROWS).astype(object)
    for name, fillers in {
        "u": [-200, np.nan],
        "p": [0, np.nan],
        "y": [-9999, np.nan],
        "grade": ["unknown", "NA"],
    }.items():
        for start in rng.integers(10, ROWS, 50):
            columns[name][start : start + rng.integers(1, 9)] = fillers[rng.integers(2)]
    return columns


MODELS, DATA = [*map(random_model, range(24))], plant_data()
SENSORS = {name: values for name, values in DATA.items() if name != "y"}


def depth_of(model):
    return max((each.steps for each in model.feedback), default=0)


def runs_freely(model):
    return bool(model.feedback and not model.horizon)


def assert_same(theirs, ours):
    assert 0.3 < np.isfinite(ours).mean() < 1
    np.testing.assert_allclose(theirs, ours, rtol=1e-9, atol=1e-9)


def test_python():
    for model in MODELS:
        exec(model.export("python"), module := {})
        assert_same(module["predict"](DATA), model.predict(DATA))
        if runs_freely(model):
            assert_same(module["predict"](SENSORS), model.predict(SENSORS))
            assert_same(module["predict"](DATA, 0.5), model.predict(DATA, initial=0.5))


def stepped(library, prefix, model, data, initial, precision=np.float64):
    state, step = np.zeros(1_000), library[f"{prefix}_step"]
    step.restype = np.ctypeslib.as_ctypes_type(precision)
    library[f"{prefix}_init"](state.ctypes, *([None if initial is None else initial.ctypes] * runs_freely(model)))
    grades = [LEVELS.index(x) if x in LEVELS else -1 if x == "new" else np.nan for x in data.get("grade", ())]
    names = model.columns + ["y"] * bool(model.horizon)
    rows = np.column_stack([(data | {"grade": grades})[name] for name in names]).astype(precision)
    return [step(state.ctypes, row.ctypes) for row in rows]


def library_of(source, folder):
    (folder / "models.c").write_text(source)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, folder / "models.c", "-o", folder / "models.so", "-lm"], check=True)
    return ctypes.CDLL(folder / "models.so")


def test_c(tmp_path):
    library = library_of("".join(model.export("c", f"m{k}") for k, model in enumerate(MODELS)), tmp_path)
    for k, model in enumerate(MODELS):
        assert_same(stepped(library, f"m{k}", model, DATA, None), model.predict(DATA if model.horizon else SENSORS))
        if runs_freely(model):
            initial = np.linspace(0, 1, depth_of(model))
            assert_same(stepped(library, f"m{k}", model, DATA, initial), model.predict(DATA, initial=initial))


def test_single_precision_holds_over_a_long_run_or_is_refused(tmp_path):
    with pytest.raises(InputError, match="over a long run"):
        rayident.load(FILES / "integrator.json").export("c", single=True)
    model = Model(formula="0.999*y[t-1] + 0.01*u[t-1]", target="y", ranges=RANGES)
    source, data = (
        model.export("c", "m", single=True),
        {"u": np.repeat(np.random.default_rng(1).uniform(-1, 1, 500), 100)},
    )
    theirs = stepped(library_of(source, tmp_path), "m", model, data, np.zeros(1, np.float32), np.float32)
    stated = float(source.split("by up to ")[1].split(",")[0])
    assert 0 < np.nanmax(np.abs(theirs - model.predict(data, initial=0))) < 2 * stated < 1e-3


def inputs_of(model, rows):
    """Each input as a model of its own would give it, with the measured target for its lags."""
    facts = {"reading": model.reading.of_reading(max_gap=0), "levels": model.levels}
    return np.column_stack([Model.of([each], **facts).predict(DATA)[rows] for each in model.variables])


def one_step(model):
    """Some rows without any gap, and the model's own results there."""
    ours = model.predict(DATA, horizon=1, max_gap=0)
    rows = np.flatnonzero(np.isfinite(ours))[:40]
    return rows, ours[rows]


def test_onnx():
    for model in MODELS:
        session, (rows, ours) = onnxruntime.InferenceSession(model.export("onnx")), one_step(model)
        inputs = inputs_of(model, rows)
        inputs[0, model.inputs.index("u[t-1]")], ours[0] = -200, np.nan
        assert_same(session.run(["prediction"], {"inputs": inputs})[0], ours)
        assert json.loads(session.get_modelmeta().custom_metadata_map["horizon"]) == (model.horizon or 0)


class _Conditionals(ast.NodeTransformer):
    def visit_IfExp(self, node):
        self.generic_visit(node)
        return ast.Call(ast.Name("where"), [node.test, node.body, node.orelse], [])


def shown_forms(model):
    latex = from_latex(model.export("latex"))[0].strip()
    return [model.formula, from_mathml(model._repr_html_())[0], ast.unparse(_Conditionals().visit(ast.parse(latex)))]


def test_every_shown_form_is_the_model():
    facts = Model.model_fields.keys() - {"formula"}
    for model in MODELS:
        for text in shown_forms(model):
            shown = Model.of(Model(formula=text).trees, **{name: getattr(model, name) for name in facts})
            assert_same(shown.predict(DATA), model.predict(DATA))
        rows, ours = one_step(model)
        symbols = {str(each): each for each in model.sympy().free_symbols}
        values = dict(zip(map(symbols.get, model.inputs), inputs_of(model, rows)[0], strict=True))
        assert float(model.sympy().subs(values)) == pytest.approx(ours[0], rel=1e-9)


def test_every_operator_is_shown_as_it_is():
    columns = {name: np.random.default_rng(0).uniform(0.1, 0.9, (3, 20))[k] for k, name in enumerate("abc")}
    parts = ["a", call("sub", "a", "b"), call("mul", -0.5, "c"), call("neg", "b"), call("div", "a", "c"), 2.5e-8, -2.0]
    for operator in OPERATORS:
        for turn in range(len(parts)):
            inner = Call(operator, tuple(parts[(turn + k) % len(parts)] for k in range(operator.arity)))
            for tree in (call("sub", "c", inner), call("square", inner), call("mul", inner, inner)):
                model = Model(formula=to_text(tree))
                for text in shown_forms(model):
                    np.testing.assert_allclose(Model(formula=text).predict(columns), model.predict(columns), rtol=1e-9)


def test_the_report_shows_every_digit_of_an_offset():
    model = fit("offset.csv", "yield %", evaluations=50_000).model
    constants = [repr(abs(each)).removesuffix(".0") for each in _constants(model.trees[0]) if abs(each) > 1_000]
    assert constants and all(f"<mn>{text}</mn>" in model._repr_html_() for text in constants)


def _constants(tree):
    if isinstance(tree, Call):
        return [value for argument in tree.arguments for value in _constants(argument)]
    return [float(tree)] if isinstance(tree, float) else []


def deeply_nested():
    tree = Signal("u", 1)
    for _ in range(70):
        tree = call("sin", call("add", tree, "u"))
    return Model.of([tree], target="y", ranges=RANGES, reading=Reading(missing=-200))


def filled(model, path):
    """As a user would: put in one's own rows, and copy the last row's formulas down."""
    path.write_bytes(model.export("excel"))
    book = openpyxl.load_workbook(path)
    sheet = book["Model"]
    for title, *cells in [*sheet.columns]:
        for row in range(2, ROWS_OF_A_SHEET + 2):
            cell = sheet.cell(row, title.column)
            if title.value in DATA:
                cell.value = None if (value := DATA[title.value][row - 2]) != value else value
            elif row > cells[-1].row:
                cell.value = Translator(cells[-1].value, cells[-1].coordinate).translate_formula(cell.coordinate)
    book.save(path)
    return path


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_excel(tmp_path):
    models = [*MODELS[:12], deeply_nested()]
    books = [filled(model, tmp_path / f"{place}.xlsx") for place, model in enumerate(models)]
    for formula in (cell for row in openpyxl.load_workbook(books[-1])["Model"].values for cell in row):
        assert max(np.cumsum([(letter == "(") - (letter == ")") for letter in str(formula)])) <= 64
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--convert-to", "xlsx", "--outdir", tmp_path / "out", *books], check=True)
    for model, book in zip(models, books, strict=True):
        header, *rows = openpyxl.load_workbook(tmp_path / "out" / book.name, data_only=True)["Model"].values
        cells = (row[header.index("prediction")] for row in rows)
        theirs = np.array([cell if isinstance(cell, int | float) else np.nan for cell in cells])
        # The sheet begins its run after its history, from the values in italics.
        first = model.history - max(as_signal(each).steps for each in model.variables if each not in model.feedback)
        first *= runs_freely(model)
        data = {name: values[first:ROWS_OF_A_SHEET] for name, values in DATA.items()}
        initial = theirs[model.history - depth_of(model) : model.history] if runs_freely(model) else ()
        assert_same(theirs[model.history :], model.predict(data, initial=initial)[model.history - first :])


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_excel_takes_the_widest_linear_model(tmp_path):
    brackets = (" + ".join(f"{index}.5*x{index}" for index in range(first, first + 100)) for first in (0, 100, 200))
    model = Model(formula=" + ".join(f"({bracket})" for bracket in brackets))
    (tmp_path / "wide.xlsx").write_bytes(model.export("excel"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--convert-to", "xlsx", "--outdir", tmp_path / "out", tmp_path / "wide.xlsx"]
    openpyxl.load_workbook(tmp_path / "wide.xlsx").save(tmp_path / "wide.xlsx")  # drops the stored results
    subprocess.run(convert, check=True)
    header, *rows = openpyxl.load_workbook(tmp_path / "out/wide.xlsx", data_only=True)["Model"].values
    columns = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    np.testing.assert_allclose(columns["prediction"], model.predict({name: columns[name] for name in model.columns}))
