"""The manual's commands and snippets run as they are written, but for shorter time limits."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rayident import reference
from tests.support import COMMAND

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *(f"docs/{name}.md" for name in ("classes", "data", "fit", "select", "using", "virtual-sensor"))]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    blocks = [(language, code) for language, code in blocks if not code.startswith(("make", "pip"))]
    assert blocks
    for language, code in blocks:
        code = re.sub(r'(time.limit[ ="]+)\d+s', r"\g<1>1s", code)
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        outcome = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        assert outcome.returncode == 0, code + outcome.stderr


def test_the_page_of_settings_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text("utf-8") == reference.page()


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
