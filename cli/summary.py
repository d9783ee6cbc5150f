"""Print a result, and a model's errors, for people to read."""

from collections.abc import Mapping

from rayident.fitting.losses import LOSSES
from rayident.model import wording
from rayident.model.scores import ClassErrors, Errors
from rayident.runs.model import Model
from rayident.runs.result import Result, RowCounts
from rayident.runs.stored import result_json

from .selection import print_selection
from .terminal import figure, print_table, printable

_PARTS = ("train", "validation", "test")
_LONGEST_FORMULA_IN_THE_TABLE = 64
_MOST_CONSTANTS_SHOWN = 12
_STOPPED = {
    "pressure": "selection pressure passed its limit",
    "time": "the time was up",
    "evaluations": "the evaluations were spent",
    "generations": "the last generation was reached",
    "exact": "the fit is exact",
    "precision": "the search cannot tell smaller errors apart",
    "interrupt": "it was interrupted",
}


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(result_json(result), end="")
        return
    if result.selection:
        print_selection(result.selection, in_full=not result.model)
    if result.model:
        _print_formulas(result, result.model)
    search = result.search
    if result.stopped_by == "exact" and not result.model:
        ending = "All subsets were tried."
    else:
        ending = (
            f"It ended as {_STOPPED[result.stopped_by]}." if result.stopped_by else "It is still going, or was killed."
        )
    print(describe_rows(result.rows))
    print(
        f"Search: {search.evaluations:,} evaluations in {search.seconds:.1f} s on {search.islands} islands and "
        f"{search.workers} workers ({search.engine}), seed {search.seed}. {ending}"
    )
    print(printable(f"Saved in {result.run}"))


def describe_rows(rows: RowCounts) -> str:
    return "Rows: " + ", ".join(f"{count:,} {part}" for part, count in rows if count) + "."


def print_model(model: Model, title: str) -> None:
    print(printable(f"{title}, {wording.caption(model)}"))
    for line in wording.lines(model):
        print(printable(f"  {line}"))
    print(printable(f"It needs the columns: {', '.join(model.columns) or 'none'}"), end="\n\n")


def print_errors(errors: Mapping[str, Errors]) -> None:
    rows = [["", *_figures(next(iter(errors.values())))]]
    for name, each in errors.items():
        for own in filter(None, (each, getattr(each, "one_step", None))):
            kind = getattr(own, "prediction", None)
            rows.append([f"{name}, {kind}" if kind else name, *_figures(own).values()])
    print_table(rows)
    for name, each in errors.items():
        if each.undefined_rows:
            print(f"  {name.strip()}: the formula is undefined on {each.undefined_rows:,} rows.")


def print_classes(errors: ClassErrors, title: str) -> None:
    print(f"\nClasses {title}, and how often each answer was given")
    rows = [["true label", "recall", "precision", *errors.confusion]]
    for label, answers in errors.confusion.items():
        shares = (figure(share[label], ".4f") for share in (errors.recall, errors.precision))
        rows.append([label, *shares, *map(str, answers.values())])
    print_table(rows)


def _parts_of(model: Model) -> dict[str, Errors]:
    return {part: errors for part in _PARTS if (errors := getattr(model, part))}


def _figures(errors: Errors) -> dict[str, str]:
    if isinstance(errors, ClassErrors):
        return {
            "accuracy": f"{errors.accuracy:.4f}",
            "balanced accuracy": f"{errors.balanced_accuracy:.4f}",
            "log loss": figure(errors.log_loss, ".4f"),
            "ROC AUC": figure(errors.roc_auc, ".4f"),
        }
    return {
        "RMSE": figure(errors.rmse),
        "R2": figure(errors.r2, ".6g"),
        "MAE": figure(errors.mae),
        "bias": figure(errors.bias, ".3g"),
        "max error": figure(errors.max_error),
        "relative RMSE": figure(errors.relative_rmse, ".3g"),
    }


def _print_formulas(result: Result, chosen: Model) -> None:
    _print_front(
        result.front,
        chosen,
        None if chosen.labels else LOSSES[result.loss].figure,
    )
    print_model(chosen, "Chosen model")
    _print_doubts(chosen, result.rivals)
    rivals = {
        "linear model": result.linear,
        "last value": result.last_value,
        "commonest class": result.front[0] if chosen.labels else None,
    }
    if result.linear:
        _print_linear(result.linear, chosen)
    note = "estimated for new rows" if result.search.folds else "used to choose the model"
    _print_errors_beside(chosen, {name: model for name, model in rivals.items() if model}, note)
    if result.search.folds:
        print(f"The validation errors are estimated from {result.search.folds} folds.")
    elif not result.rows.validation:
        print("No rows were kept for validation, so the model was chosen by its training error and its size.")
    if not result.rows.test:
        print("There was no independent test. Give --test to see how the model does on rows that it has never met.")
    print()


def _print_linear(linear: Model, chosen: Model) -> None:
    if linear.formula == chosen.formula:
        print("This is the linear model.", end="\n\n")
        return
    print(f"The linear model, size {linear.size}. --pick linear takes it.")
    if len(linear.trees) <= 2:  # the sums of many classes would bury the chosen model
        print(printable(f"  {wording.lines(linear)[0]}"))
    print()


def _print_doubts(model: Model, rivals: list[Model]) -> None:
    for part in model.poles:
        print(printable(f"Take care: {part} may be infinite or undefined in or near the ranges of the inputs."))
    if 0 < len(model.constants) <= _MOST_CONSTANTS_SHOWN:
        errors = (f"{each.value!r} +- {figure(each.standard_error, '.2g')}" for each in model.constants)
        print(f"Its fitted constants, with their standard errors: {', '.join(errors)}")
    if rivals:
        print("The data cannot tell it from:")
    for rival in rivals:
        print(printable(f"  size {rival.size}: {rival.formula if rival.labels is None else ', '.join(rival.inputs)}"))
    if model.poles or model.constants or rivals:
        print()


def _print_front(front: list[Model], chosen: Model, measure: str | None) -> None:
    parts = _parts_of(chosen)
    measure = measure or next(iter(_figures(parts["train"])))
    kind = getattr(parts["train"], "prediction", None)
    print(f"Models by size, with their {measure}{f' ({kind})' * bool(kind)}. The chosen one has a star.")
    rows = [["size", *parts, "inputs" if chosen.labels else "formula"]]
    for model in front:
        text = model.formula if isinstance(model.formula, str) else ", ".join(model.inputs)
        if len(text) > _LONGEST_FORMULA_IN_THE_TABLE:
            text = text[: _LONGEST_FORMULA_IN_THE_TABLE - 3] + "..."
        star = "* " * (model.formula == chosen.formula)
        rows.append([f"{star}{model.size}", *(_figures(errors)[measure] for errors in _parts_of(model).values()), text])
    print_table(rows, left=[len(parts) + 1])
    print()


def _print_errors_beside(model: Model, rivals: Mapping[str, Model], note: str) -> None:
    parts, errors = _parts_of(model), {}
    for part, own in parts.items():
        errors[part + f" ({note})" * (part == "validation")] = own
        errors |= {f"  {name}, {part}": own for name, rival in rivals.items() if (own := getattr(rival, part))}
    print_errors(errors)
    part, last = parts.popitem()
    if isinstance(last, ClassErrors):
        print_classes(last, f"on the {part} rows")
