"""A workbook with live formulas: the user's columns on the left, then the prediction, then its intermediate steps."""

import io
import itertools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from rayident.errors import InputError
from rayident.model.exports.dialect import Dialect, Phrase, comparisons
from rayident.model.exports.examples import example_columns
from rayident.model.exports.program import COMPARISONS, Input, Node, Program, Source

EXAMPLE_ROWS = 30
_LONGEST_HORIZON = 100  # each step takes a column
# Excel takes 8,192 characters and 64 levels in a formula. An operation joins up to four parts, and is then guarded.
_LONGEST_PART, _DEEPEST_PART, _LONGEST_FORMULA = 1_500, 50, 8_192
_MOST_CHECKS = 50  # in one AND, which takes 255 and is repeated in every part
_SPELLINGS = {"where": "IF", "log": "LN", "pow": "POWER"}


class _Column(NamedTuple):
    title: str
    formula: str = ""  # in which A@2 is the cell of column A two rows up; none for the user's own
    first_row: int = 1


class _Excel(Dialect):
    forms = {**Dialect.forms, **comparisons("<", "<=", ">", ">=", "=", "<>")}

    def __init__(self, value_of: Callable[[Input], str], set_aside: Callable[[str], str]) -> None:
        """`set_aside` puts a part of a formula into a column of its own, and gives its cell."""
        self._value_of, self._set_aside = value_of, set_aside

    def apply(self, name: str, *arguments: Phrase) -> Phrase:
        phrase = super().apply(name, *arguments)
        if name in COMPARISONS:  # with an undefined value it is false, but for "not equal"
            return Phrase(f"IFERROR({phrase.text}, {str(name == 'ne').upper()})")
        levels = max(itertools.accumulate((letter == "(") - (letter == ")") for letter in phrase.text))
        is_too_much = len(phrase.text) > _LONGEST_PART or levels > _DEEPEST_PART
        return Phrase(self._set_aside(phrase.text)) if is_too_much else phrase

    def call(self, function: str, arguments: list[str]) -> str:
        return super().call(_SPELLINGS.get(function, function.upper()), arguments)

    def input(self, value: Input) -> Phrase:
        return Phrase(self._value_of(value))


class _Sheet:
    """The columns of the sheet. The user's labels and levels stand in cells of their own, and never in a formula."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.sources = program.sources + ([program.measured] if program.measured and program.horizon else [])
        self.columns = [_Column(source.name) for source in self.sources]
        self.texts: list[Any] = [*program.labels]
        self.output = self._add("prediction")
        scores = [self._add(f"score of {label}") for label in program.labels]
        self._readings = {source.name: self._add_readings(place, source) for place, source in enumerate(self.sources)}
        if program.horizon:
            self._predict_ahead()
        elif program.measured:
            self._run_freely()
        else:
            for place, formula in zip(scores or [self.output], program.scores, strict=True):
                self._fill(place, formula, self._all_there(program.inputs), self._value)
        if scores:
            cells = f"{_cell(scores[0])}:{_cell(scores[-1])}"
            best = f"INDEX(Texts!$A$1:$A${len(scores)}, MATCH(MAX({cells}), {cells}, 0))"
            self._set(self.output, f'IF(COUNT({cells})={len(scores)}, {best}, "")')

    def _add(self, title: str, formula: str = "", first_row: int = 1) -> int:
        self.columns.append(_Column(title, formula, first_row))
        return len(self.columns) - 1

    def _set(self, place: int, formula: str) -> None:
        self.columns[place] = _Column(self.columns[place].title, formula, self._program.history + 1)

    def _text_cells(self, texts: list[str]) -> str:
        self.texts += texts
        return f"Texts!$A${len(self.texts) - len(texts) + 1}" + (f":$A${len(self.texts)}" if len(texts) > 1 else "")

    def _add_readings(self, place: int, source: Source) -> int:
        """A column that is empty where a reading is missing, and has its short gaps bridged."""
        if not (source.codes or source.levels or source.max_gap):
            return place
        cell = _cell(place)
        if source.levels:
            markers, value = self._text_cells([text for text in source.markers if text]), f"TRIM({cell})"
            is_there = f'IFERROR(AND({value}<>"", SUMPRODUCT(--EXACT({value}, {markers}))=0), FALSE)'
        else:
            is_no_code = "".join(f", {cell}<>{code!r}" for code in source.codes)
            is_there, value = f"IFERROR(AND(ISNUMBER({cell}){is_no_code}), FALSE)", cell
        if not source.max_gap:
            return self._add(f"{source.name}, cleaned", f'IF({is_there}, {value}, "")')
        gap = self._add(f"{source.name}, rows missing", f"IF({is_there}, 0, N({_cell(len(self.columns), 1)}) + 1)")
        last = f'IF({_cell(gap)}<=MIN({source.max_gap}, ROW() - 2), {_cell(gap + 1, 1)}, "")'
        return self._add(f"{source.name}, bridged", f"IF({_cell(gap)}=0, {value}, {last})")

    def _cells_of(self, each: Input) -> str:
        place, signal = self._readings[each.source.name], each.signal
        oldest = _cell(place, signal.steps)
        return f"{oldest}:{_cell(place, signal.steps - signal.span + 1)}" if signal.span > 1 else oldest

    def _value(self, each: Input) -> str:
        cells = self._cells_of(each)
        if each.signal.level is not None:
            return f"IF(EXACT({cells}, {self._text_cells([each.signal.level])}), 1, 0)"
        return f"AVERAGE({cells})" if each.signal.span > 1 else cells

    def _all_there(self, inputs: list[Input], *more: str) -> str:
        checks = [
            f'{self._cells_of(each)}<>""' if each.source.levels else f"COUNT({self._cells_of(each)})={each.signal.span}"
            for each in inputs
        ]
        if len(checks) > _MOST_CHECKS:
            groups = (inputs[first : first + _MOST_CHECKS] for first in range(0, len(inputs), _MOST_CHECKS))
            checks = [self._set_checks_aside(group) for group in groups]
        return f"AND({', '.join([*checks, *more]) or 'TRUE'})"

    def _set_checks_aside(self, inputs: list[Input]) -> str:
        self._set(place := self._add("inputs are there"), self._all_there(inputs))
        return _cell(place)

    def _fill(self, place: int, formula: Node, guard: str, value_of: Callable[[Input], str]) -> None:
        def set_aside(part: str) -> str:
            self._set(own := self._add(f"a part of {self.columns[place].title}"), f'IF({guard}, {part}, "")')
            return _cell(own)

        self._set(place, f'IF({guard}, {_Excel(value_of, set_aside).text(formula)}, "")')

    def _run_freely(self) -> None:
        program, age = self._program, self._add("rows of this run")
        self._set(age, f"IF({self._all_there(program.driving)}, N({_cell(age, 1)}) + 1, 0)")
        letters = xl_col_to_name(self.output)

        def value_of(each: Input) -> str:
            if not each.is_fed_back:
                return self._value(each)
            lag = each.signal.steps
            initial = f"INDEX(${letters}$2:${letters}${program.history + 1}, {_cell(age)} + {program.history - lag})"
            return f"IF({_cell(age)}>{lag}, {_cell(self.output, lag)}, {initial})"

        self._fill(self.output, program.formulas[0], f"{_cell(age)}>0", value_of)

    def _predict_ahead(self) -> None:
        program = self._program
        ahead = [self._readings[str(program.target)]]
        ahead += [*(self._add(f"{step} steps ahead") for step in range(1, program.horizon)), self.output]
        for step in range(1, program.horizon + 1):
            lags = {each.place: each.signal.steps for each in program.fed_back}
            self._fill_step(ahead[step], {place: _cell(ahead[max(step - lag, 0)], lag) for place, lag in lags.items()})

    def _fill_step(self, place: int, fed: dict[int, str]) -> None:
        """`fed` has the cell of each input that is fed back."""
        guard = self._all_there(self._program.driving, *(f"ISNUMBER({cell})" for cell in fed.values()))
        self._fill(place, self._program.formulas[0], guard, lambda each: fed.get(each.place) or self._value(each))


def write(program: Program) -> bytes:
    if program.horizon > _LONGEST_HORIZON:
        raise InputError(f"A workbook can predict up to {_LONGEST_HORIZON} steps ahead. Export to python or c.")
    file, plan, rows = io.BytesIO(), _Sheet(program), program.history + program.horizon + EXAMPLE_ROWS
    if max(len(_on_row(column.formula, 1_000_000)) for column in plan.columns) >= _LONGEST_FORMULA:
        raise InputError(f"Excel takes {_LONGEST_FORMULA:,} characters in a formula. Use --pick for a smaller model.")
    examples = example_columns(program, rows)
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, texts = book.add_worksheet("Model"), book.add_worksheet("Texts")
        bold, italic = book.add_format({"bold": True}), book.add_format({"italic": True})
        for place, (title, formula, first_row) in enumerate(plan.columns):
            sheet.write_string(0, place, title, bold)
            sheet.set_column(place, place, max(len(title), 14))
            for row in range(first_row, rows + 1):
                if formula:
                    sheet.write_formula(row, place, "=" + _on_row(formula, row), value="")
                else:
                    _write_value(sheet, row, place, examples[title][row - 1].item())
        if program.measured and not program.horizon:
            sheet.write_column(1, plan.output, examples[program.measured.name][: program.history].tolist(), italic)
        sheet.freeze_panes(1, 0)
        for row, text in enumerate(plan.texts):
            _write_value(texts, row, 0, text)
        texts.write_column(0, 2, _advice(program))
    return file.getvalue()


def _cell(place: int, rows_up: int = 0) -> str:
    return f"{xl_col_to_name(place)}@{rows_up}"


def _on_row(formula: str, row: int) -> str:
    """Rows count from 0, which is that of the titles."""
    return re.sub(r"@(\d+)", lambda match: str(row + 1 - int(match[1])), formula)


def _write_value(sheet: Any, row: int, place: int, value: Any) -> None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        sheet.write_number(row, place, value)
    else:
        sheet.write_string(row, place, str(value))


def _advice(program: Program) -> list[str]:
    lines = ["The rows of the sheet Model are made up. Put in your own, and copy all of the last row's formulas down."]
    if program.history:
        lines.append(f"The rows must be evenly spaced with the oldest first. The first {program.history} are history.")
    if program.horizon:
        lines.append(f"The prediction is {program.horizon} steps ahead of the measured target.")
    elif program.measured:
        lines.append(
            f"The prediction runs freely from the last {program.depth} values in italics, also after a long gap."
        )
    return [
        *lines,
        "Column A of this sheet holds the labels, levels and marks of missing readings that the formulas use.",
    ]
