"""Each export in its real consumer, against `predict`."""

import ctypes
import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import openpyxl
import pytest
import sympy

from rayident import InputError, Model
from rayident.expression.conditions import first_that_holds
from rayident.expression.operators import OPERATORS
from rayident.expression.tree import Call, Signal, call
from rayident.model.exports import examples
from rayident.model.exports.program import lower
from rayident.model.exports.to_excel import EXAMPLE_ROWS
from rayident.model.record import Range

NASTY = "*/ \"x\"\\ ??/ '{{7}}' </script> =1+1 %_µ"
COLUMNS = ["a", "int", NASTY]
FACTS = {
    "target": "*/\ny",
    "ranges": dict.fromkeys([*COLUMNS, "*/\ny"], Range(-0.9, 0.3, 0.95)),
    "levels": {"grade": ["=A1", 'B"', "c"]},
}


def example_columns(model, rows):
    return examples.example_columns(lower(model), rows)


def random_tree(rng, operator, leaves, depth=2):
    def argument():
        if depth and rng.random() < 0.5:
            return random_tree(rng, rng.choice(OPERATORS), leaves, depth - 1)
        return leaves[rng.integers(len(leaves))] if rng.random() < 0.7 else float(rng.normal())

    return Call(operator, tuple(argument() for _ in range(operator.arity)))


def models():
    """A random one for each operator that is defined on most rows, and then one of each other kind."""
    rng, found = np.random.default_rng(0), []
    for operator in OPERATORS:
        while True:
            model = Model.of([call("sub", "a", random_tree(rng, operator, COLUMNS))], **FACTS)
            if np.isfinite(model.predict(example_columns(model, EXAMPLE_ROWS))).mean() > 0.9:
                found.append(model)
                break
    lagged = call("mul", call("add", Signal("a", 5, 3), Signal("grade", 1, level='B"')), Signal(NASTY, 2))
    fed = call("add", call("mul", 0.7, call("tanh", Signal("*/\ny", 2))), call("mul", Signal("*/\ny", 1), "a"))
    classes = [call("mul", 3.0, "a"), call("add", Signal("grade", level="=A1"), call("log", "int")), 0.5]
    tests = [
        call("mul", call("le", call("div", "a", "int"), 1.0), call("sub", 1.0, Signal("grade", level="=A1"))),
        call("gt", "a", 1.0),
    ]
    rules = [first_that_holds(tests, own) for own in ([-0.1, -2.0, -0.5], [-2.3, -0.15, -0.9])]
    return [
        *found,
        Model.of(rules, **FACTS, labels=["off", "on"]),
        Model.of(classes, **FACTS, labels=[1, 2, 3], shifts=[0.0, 2.0, -1.0]),
        Model.of([2.5], **FACTS),
        Model.of([lagged], **FACTS),
        Model.of([call("add", fed, Signal("int", 2))], **FACTS),
        Model.of(classes, **FACTS, labels=[NASTY, "=B2", "c"]),
    ]


MODELS = models()
CONSTANT, LAGGED, FED_BACK, CLASSIFIER = MODELS[-4:]


def rows_for(model):
    return example_columns(model, model.history + EXAMPLE_ROWS) or {"unused": np.zeros(EXAMPLE_ROWS)}


def expected(model, columns):
    answers = model.predict(columns)
    return np.array([np.nan if x is None else model.labels.index(x) for x in answers]) if model.labels else answers


def inputs_of(model, columns):
    """By the meaning of the text, from the first row with a history on."""
    names = {"mean": np.mean, "col": columns.get}
    texts = [Model.of([variable]).formula for variable in model.variables]
    rows = range(model.history, len(next(iter(columns.values()))))
    present = [f"np.asarray({text})[t]" if "[t" not in text else text for text in texts]
    return np.array([[eval(text, columns | names | {"t": t, "np": np}) for text in present] for t in rows], float)


def test_python():
    for model in MODELS:
        module, columns = {}, rows_for(model)
        exec(model.export("python"), module)
        for data in (
            columns,
            columns | {"a": np.where(np.arange(model.history + EXAMPLE_ROWS) == 12, np.nan, columns.get("a", 0))},
        ):
            if model.labels:
                assert module["predict"](data).tolist() == model.predict(data).tolist()
                np.testing.assert_allclose(module["probabilities"](data), model.probabilities(data), rtol=1e-9)
            else:
                np.testing.assert_allclose(module["predict"](data), model.predict(data), rtol=1e-9)


@pytest.mark.parametrize("initial", [None, 0.3, [0.1, 0.2]])
def test_python_without_a_target(initial):
    module, columns = {}, {name: rows_for(FED_BACK)[name] for name in FED_BACK.columns}
    exec(FED_BACK.export("python"), module)
    ours = FED_BACK.predict(columns, initial=() if initial is None else initial)
    np.testing.assert_allclose(module["predict"](columns, initial), ours, rtol=1e-9)


def compiled(tmp_path, single=False):
    """All in one program, which their prefixes allow."""
    source = tmp_path / f"models{single}.c"
    source.write_text("".join(model.export("c", f"m{place}", single) for place, model in enumerate(MODELS)))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wdouble-promotion", "-O1", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, source, "-o", source.with_suffix(".so"), "-lm"], check=True)
    library = ctypes.CDLL(source.with_suffix(".so"))

    def function(model, name, *arrays, result=ctypes.c_double):
        own = library[f"m{MODELS.index(model)}_{name}"]
        own.restype, kept = result, [np.ascontiguousarray(each) for each in arrays]
        return own(*(each.ctypes.data_as(ctypes.c_void_p) for each in kept))

    return function


def test_c(tmp_path):
    run = compiled(tmp_path)
    for model in MODELS:
        columns = rows_for(model)
        ours = expected(model.model_copy(update={"horizon": 1}), columns)[model.history :]
        np.testing.assert_allclose([run(model, "predict", row) for row in inputs_of(model, columns)], ours, rtol=1e-9)
        assert run(model, "self_test", result=ctypes.c_int) == 0
    assert [run(LAGGED, "check", [x, 1.0, 0.0], result=ctypes.c_int) for x in (0.0, 5.0, np.nan)] == [0, 1, 2]
    for model in (LAGGED, FED_BACK):
        columns, state = rows_for(model), np.zeros(100)
        run(model, "init", state, *([columns[model.target][:2]] if model.feedback else []), result=None)
        readings = [
            [FACTS["levels"]["grade"].index(x) for x in columns[n]] if n == "grade" else columns[n]
            for n in model.columns
        ]
        steps = [run(model, "step", state, row) for row in np.transpose(readings)]
        np.testing.assert_allclose(steps, model.predict(columns), rtol=1e-9)


def test_c_in_single_precision(tmp_path):
    run = compiled(tmp_path, single=True)
    assert [run(model, "self_test", result=ctypes.c_int) for model in MODELS] == [0] * len(MODELS)
    stated = float(LAGGED.export("c", single=True).split("by up to ")[1].split(",")[0])
    inputs = inputs_of(LAGGED, rows_for(LAGGED)).astype(np.float32)
    misses = [run(LAGGED, "predict", row, result=ctypes.c_float) for row in inputs] - LAGGED.predict(rows_for(LAGGED))[
        5:
    ]
    assert stated / 20 < np.abs(misses).max() < 2 * stated


def test_onnx():
    for model in MODELS:
        columns, session = rows_for(model), onnxruntime.InferenceSession(model.export("onnx"))
        theirs = session.run(["prediction"], {"inputs": inputs_of(model, columns)})[0]
        ours = expected(model.model_copy(update={"horizon": 1}), columns)[model.history :]
        np.testing.assert_allclose(theirs, np.nan_to_num(ours, nan=-1) if model.labels else ours, rtol=1e-9, atol=1e-13)
        assert json.loads(session.get_modelmeta().custom_metadata_map["inputs"]) == model.inputs


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_excel(tmp_path):
    books = [tmp_path / f"{place}.xlsx" for place in range(len(MODELS))]
    for model, book in zip(MODELS, books, strict=True):
        book.write_bytes(model.export("excel"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--convert-to", "xlsx", "--outdir", tmp_path / "out", *books], check=True)
    for model, book in zip(MODELS, books, strict=True):
        header, *rows = openpyxl.load_workbook(tmp_path / "out" / book.name, data_only=True)["Model"].values
        assert set(model.columns) < set(header)
        cells, ours = [row[header.index("prediction")] for row in rows[model.history :]], model.predict(rows_for(model))
        if model.labels:
            assert [cell or None for cell in cells] == ours.tolist()
        else:
            theirs = [np.nan if isinstance(cell, str) else cell for cell in cells]
            np.testing.assert_allclose(np.array(theirs, float), ours[model.history :], rtol=1e-9, atol=1e-13)


def test_sympy():
    for model in (each for each in MODELS if not each.labels):
        columns, symbols = rows_for(model), [sympy.Symbol(name, real=True) for name in model.inputs]
        ours = model.predict(columns, horizon=1 if model.feedback else None)[model.history :]
        row = int(np.isfinite(ours).argmax())
        value = model.sympy().xreplace(
            dict(zip(symbols, map(sympy.Float, inputs_of(model, columns)[row]), strict=True))
        )
        assert complex(value.doit()) == pytest.approx(ours[row], rel=1e-9)


def test_latex():
    model = Model(formula="1.5e-7*col('p_1 %')[t-2]/sqrt(1 + b**2) - (grade == 'A&B')", target="$y$")
    assert model.export("latex") == (
        "\\begin{align*}\n"
        r"\text{\$y\$} &= \frac{1.5 \cdot 10^{-7} \cdot {\text{p\_1 \%}_{t-2}}}{\sqrt{1 + {\text{b}}^{2}}}"
        r" - \left[\text{grade} = \text{A\&B}\right]"
        "\n\\end{align*}\n"
    )
    for model in MODELS:
        assert (text := model.export("latex")).count("{") == text.count("}") and NASTY not in text
        assert "</script>" not in model._repr_html_() and ("<pre" if model.labels else "<math") in model._repr_html_()


def test_bad_requests_and_a_missing_extra(monkeypatch):
    for arguments, complaint in [
        (("pyton",), "Did you mean 'python'"),
        (("c", "a b"), "--name"),
        (("latex", "a"), "for --to c"),
    ]:
        with pytest.raises(InputError, match=complaint):
            CONSTANT.export(*arguments)
    monkeypatch.delitem(sys.modules, "rayident.model.exports.to_onnx", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"pip install 'rayident\[onnx\]'"):
        CONSTANT.export("onnx")
