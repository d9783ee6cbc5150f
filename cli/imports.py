"""Spare a command the packages that others import wherever they are installed. Each takes a quarter of a second."""

import sys
from typing import Any


class _Hider:
    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == self._package:
            raise ModuleNotFoundError(name)


def do_without(package: str) -> None:
    sys.meta_path.insert(0, _Hider(package))
