"""Print a selection of inputs for people to read."""

from rayident.search.findings import Inputs, Selection

from .terminal import figure, print_table, printable

_MEASURES = {"cv": "the share of the target's variance that is left on left-out rows", "paper": "the paper's R"}


def print_selection(selection: Selection, in_full: bool) -> None:
    count = f"{len(selection.inputs) or 'none'} of {selection.candidates:,} candidates"
    if in_full:
        print(f"The best inputs of each size. The error is {_MEASURES[selection.criterion]}.")
        _print_subsets(selection.by_size, selection)
    if selection.inputs:
        print(f"Chosen inputs: {count}, with an error of {figure(selection.error)}")
        rows = [
            [name, figure(error), ", ".join(selection.stand_ins.get(name, []))]
            for name, error in selection.error_without.items()
        ]
        print_table([["input", "error without it", "stand-ins" * bool(selection.stand_ins)], *rows], left=(0, 2))
    else:
        print(f"Chosen inputs: {count}. None predicts the target better than chance would.")
    if selection.test_error is not None:
        print(f"Within the test rows, these inputs leave an error of {figure(selection.test_error)}.")
    if selection.pair_coverage is not None and selection.pair_coverage < 1:
        print(printable(f"The budget let {100 * selection.pair_coverage:.3g} % of all pairs be screened."))
    print()
    if in_full and selection.alternatives:
        print("Nearly as good")
        _print_subsets(selection.alternatives, selection)


def _print_subsets(subsets: list[Inputs], selection: Selection) -> None:
    rows = [
        ["* " * (each.inputs == selection.inputs) + str(len(each.inputs)), figure(each.error), ", ".join(each.inputs)]
        for each in subsets
    ]
    print_table([["size", "error", "inputs"], *rows], left=[2])
    print()
