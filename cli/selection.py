"""Print a selection of inputs for people to read."""

from rayident.search.findings import Inputs, Selection

from .terminal import figure, print_table, printable

_MEASURES = {"cv": "the share of the target's variance that is left on left-out rows", "paper": "the paper's R"}


def print_selection(selection: Selection, in_full: bool) -> None:
    chosen = selection.inputs if selection.smallest is None else selection.smallest
    count = f"{len(chosen) or 'none'} of {selection.candidates:,} candidates"
    if in_full:
        print(f"The best inputs of each size. The error is {_MEASURES[selection.criterion]}.")
        _print_subsets(selection.by_size, chosen)
    if chosen:
        print(f"Chosen inputs: {count}, with an error of {figure(selection.error)}")
        _print_inputs(selection)
    else:
        print(f"Chosen inputs: {count}. None predicts the target better than chance would.")
    if selection.smallest is not None:
        print(printable(f"All {len(selection.inputs)} relevant inputs: {', '.join(selection.inputs) or 'none'}"))
    if selection.test_error is not None:
        print(f"Within the test rows, these inputs leave an error of {figure(selection.test_error)}.")
    if selection.pair_coverage is not None and selection.pair_coverage < 1:
        print(printable(f"The budget let {100 * selection.pair_coverage:.3g} % of all pairs be screened."))
    print()
    if in_full and selection.alternatives:
        print("Nearly as good")
        _print_subsets(selection.alternatives, chosen)


def _print_inputs(selection: Selection) -> None:
    shares = {name: f"{share:.0%}" for name, share in selection.chosen_in_folds.items()}
    rows = [["input", "error without it", "chosen in folds" * bool(shares), "stand-ins" * bool(selection.stand_ins)]]
    for name, error in selection.error_without.items():
        others = (f"{each} ({shares[each]})" if each in shares else each for each in selection.stand_ins.get(name, []))
        rows.append([name, figure(error), shares.get(name, ""), ", ".join(others)])
    print_table(rows, left=(0, 3))


def _print_subsets(subsets: list[Inputs], chosen: list[str]) -> None:
    rows = [
        ["* " * (each.inputs == chosen) + str(len(each.inputs)), figure(each.error), ", ".join(each.inputs)]
        for each in subsets
    ]
    print_table([["size", "error", "inputs"], *rows], left=[2])
    print()
