"""Run import-linter on the package as it is installed, since it does not follow the mapping of cli/ to rayident.cli."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def lint(planted=None):
    """`planted` maps files of the package to a line that is added to each."""
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder, "rayident")
        shutil.copytree(ROOT / "rayident", package)
        shutil.copytree(ROOT / "cli", package / "cli")
        for name, line in (planted or {}).items():
            with (package / name).open("a") as file:
                file.write(f"\n{line}\n")
        command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", ROOT / "pyproject.toml"]
        return subprocess.run(command, cwd=folder, env=os.environ | {"COLUMNS": "200"}, capture_output=True, text=True)


if __name__ == "__main__":
    outcome = lint()
    print(outcome.stdout, outcome.stderr)
    sys.exit(outcome.returncode)
