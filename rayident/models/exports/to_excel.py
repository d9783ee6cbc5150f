"""A workbook with live formulas: the user's columns on the left, and the prediction beside them."""

import io
from typing import Any

import sympy
import xlsxwriter
from sympy.printing.str import StrPrinter
from xlsxwriter.utility import xl_rowcol_to_cell as cell_at

from rayident.errors import InputError
from rayident.expression.translating import COMPARISONS
from rayident.expression.tree import Signal, as_signal, history_of
from rayident.models.exports.examples import example_columns
from rayident.models.exports.symbolic import Operations, literal
from rayident.models.model import Model

EXAMPLE_ROWS = 30
_LONGEST_FORMULA = 8_192


class _Printer(Operations, StrPrinter):  # type: ignore[misc]
    infix = Operations.infix | {"Eq": " = ", "NotEq": " <> "}

    def _print_Operation(self, operation: Any) -> str:
        """A comparison with an undefined value is false, but for "not equal"."""
        text, name = super()._print_Operation(operation), operation.args[0].name
        may_fail = name in COMPARISONS and not all(part.is_Atom for part in operation.args)
        return f"IFERROR({text}, {str(name == 'NotEq').upper()})" if may_fail else text

    def call(self, name: str, arguments: str) -> str:
        return f"{ {'where': 'IF', 'log': 'LN', 'Pow': 'POWER'}.get(name, name.upper()) }({arguments})"


def write(model: Model) -> bytes:
    file, rows = io.BytesIO(), model.history + EXAMPLE_ROWS
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, texts = book.add_worksheet("Model"), book.add_worksheet("Texts")
        columns, bold = example_columns(model, rows), book.add_format({"bold": True})
        start = columns.pop(str(model.target)).tolist() if model.feedback else []
        scores = [f"score of {label}" for label in model.labels or ()]
        for place, name in enumerate([*columns, "prediction", *scores]):
            sheet.write_string(0, place, name, bold)
            sheet.set_column(place, place, max(len(name), 14))
        for place, values in enumerate(columns.values()):
            for row, value in enumerate(values.tolist(), 1):
                (sheet.write_string if isinstance(value, str) else sheet.write_number)(row, place, value)
        for row, value in enumerate(start[: model.history], 1):
            sheet.write_number(row, len(columns), value, book.add_format({"italic": True}))
        cells = _Cells(model, [*columns], texts)
        for row in range(model.history + 1, rows + 1):
            for place, formula in enumerate(cells.formulas(row), len(columns)):
                if len(formula) > _LONGEST_FORMULA:
                    raise InputError(
                        f"Excel takes {_LONGEST_FORMULA:,} characters in a formula. Use --pick for a smaller model."
                    )
                sheet.write_formula(row, place, formula, value="")
        sheet.freeze_panes(1, 0)
        for row, line in enumerate(_advice(model)):
            texts.write_string(row, 2, line)
    return file.getvalue()


class _Cells:
    """The user's labels and levels stand in cells of their own, so that they are never part of a formula."""

    def __init__(self, model: Model, columns: list[str], texts: Any) -> None:
        self._model, self._places = model, {name: place for place, name in enumerate([*columns, model.target])}
        self._output = len(columns)
        levels = (signal.level for signal in map(as_signal, model.variables) if signal.level is not None)
        self._texts = [*(model.labels or ()), *dict.fromkeys(levels)]
        for row, text in enumerate(self._texts):
            is_number = isinstance(text, int | float) and not isinstance(text, bool)
            texts.write_number(row, 0, text) if is_number else texts.write_string(row, 0, str(text))

    def formulas(self, row: int) -> list[str]:
        model, signals = self._model, [*map(as_signal, self._model.variables)]
        checks = [
            f"COUNT({self._range(each, row)})={each.span}" if each.level is None else f'{self._range(each, row)}<>""'
            for each in signals
        ]
        values = (
            _Printer().doprint(literal(tree, lambda each: sympy.Symbol(self._value(as_signal(each), row))))
            for tree in model.trees
        )
        guarded = [f'=IF(AND({", ".join(checks) or "TRUE"}), {value}, "")' for value in values]
        if not model.labels:
            return guarded
        scores = f"{cell_at(row, self._output + 1)}:{cell_at(row, self._output + len(guarded))}"
        best = f"INDEX(Texts!$A$1:$A${len(guarded)}, MATCH(MAX({scores}), {scores}, 0))"
        return [f'=IF(COUNT({scores})={len(guarded)}, {best}, "")', *guarded]

    def _range(self, signal: Signal, row: int) -> str:
        ends = (cell_at(row - signal.steps + later, self._places[signal.column]) for later in (0, signal.span - 1))
        return ":".join(dict.fromkeys(ends))

    def _value(self, signal: Signal, row: int) -> str:
        cells = self._range(signal, row)
        if signal.level is not None:
            return f"IF(EXACT({cells}, Texts!$A${self._texts.index(signal.level) + 1}), 1, 0)"
        return f"AVERAGE({cells})" if signal.span > 1 else cells


def _advice(model: Model) -> list[str]:
    lines = ["The rows of the sheet Model are made up. Put in your own, and copy the last row's formulas down."]
    if model.history:
        lines.append(f"The rows must be evenly spaced with the oldest first. The first {model.history} are history.")
    if model.feedback:
        lines.append(f"The prediction runs freely from the last {history_of(model.feedback)} values in italics.")
    return [*lines, "Column A of this sheet holds the labels and levels that the formulas use."]
