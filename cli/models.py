"""What the commands that use a saved or typed model have in common."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from rayident.errors import InputError

if TYPE_CHECKING:
    from rayident.runs.model import Model

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A run's folder, or a model.json.")]
ModelAndData = Annotated[
    list[Path], typer.Argument(metavar="[MODEL] DATA...", help="A run's folder or a model.json, and data files.")
]
Formula = Annotated[str | None, typer.Option(metavar="TEXT", help="A typed formula, in place of MODEL.")]
Target = Annotated[
    list[str] | None, typer.Option("--target", "-t", metavar="NAME", help="The measured column. Default: the model's.")
]
Rename = Annotated[
    list[str] | None, typer.Option(metavar="OLD=NEW", help="A column of the model has a new name. Repeatable.")
]
OutFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")]


def open_model(path: Path, pick: str | None, rename: list[str] | None) -> "Model":
    from rayident.runs.stored import load_model

    model, names = load_model(path, pick), {}
    for pair in rename or ():
        old = next((name for name in model.columns if pair.startswith(f"{name}=")), pair.partition("=")[0])
        if not (new := pair[len(old) + 1 :]):
            raise InputError(f"--rename cannot be {pair!r}. Write OLD=NEW.")
        names[old] = new
    return model.renamed(names) if names else model


def model_and_data(
    paths: list[Path], formula: str | None, pick: str | None, rename: list[str] | None
) -> tuple["Model", list[Path]]:
    from rayident.runs.model import Model

    if len(paths) < 2 if formula is None else pick is not None or rename:
        raise InputError("Give MODEL and DATA, or else --formula and DATA without --pick or --rename.")
    return (open_model(paths[0], pick, rename), paths[1:]) if formula is None else (Model(formula=formula), paths)


@contextmanager
def writing(out: Path | None, inputs: Iterable[Path]) -> Iterator[BinaryIO]:
    """To standard output, or to a file that only appears once it is whole."""
    from rayident.runs.files import replacing
    from rayident.runs.outputs import check_replaceable

    if out is None:
        if sys.stdout is None:
            raise InputError("Standard output is closed. Give --out FILE.")
        yield typer.get_binary_stream("stdout")
        return
    try:
        check_replaceable(out, inputs)
        with replacing(out) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
