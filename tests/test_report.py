"""The page in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import rayident
from tests.support import QUICK, process, run, write_csv

NASTY = "</script><img src=x onerror=alert(1)><b>"
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or troubles.append(request.url)
    )

    def open_page(text):
        (tmp_path / "page.html").write_text(text, "utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    assert not troubles and not page.locator("img").count()


def plotted(page, caption):
    return page.locator("figure", has_text=caption).first.locator(".plot").evaluate("plot => plot.data")


def test_a_regression_leads_with_its_test_error_and_follows_the_pick(visit, tmp_path):
    columns = {NASTY: process()["a"], "b": process()["b"], "y": process()["y"]}
    result = rayident.fit(write_csv(tmp_path / "d.csv", columns), "y", test=0.25, out=tmp_path / "run", **QUICK)
    assert run("report", tmp_path / "run").returncode == 0
    page = visit((tmp_path / "run" / "report.html").read_text("utf-8"))
    assert f"RMSE {result.model.test.rmse:.4g}" in page.locator(".model:visible .verdict").inner_text()
    assert NASTY in page.locator(".model:visible .formula").text_content()
    assert {*page.locator("figcaption").all_inner_texts()} > {"Residuals", "Impact", f"Response: {NASTY}", "Diversity"}
    page.select_option("#pick", index=1)
    assert f"Size {result.front[1].size}." in page.locator(".model:visible .verdict").inner_text()
    np.testing.assert_allclose(plotted(page, "Over time")[1]["y"], result.front[1].predict(columns), atol=0.01)
    assert "seed = 1" in page.locator("pre").last.text_content()


def test_a_classifier_and_a_free_run(visit, tmp_path):
    classes = process() | {"y": np.where(process()["a"] > 3, NASTY, "cold")}
    result = rayident.fit(classes, "y", out=tmp_path / "classes", **QUICK)
    page = visit(rayident.report(tmp_path / "classes", classes))
    assert plotted(page, "Confusion")[0]["text"] == [
        [*row.values()] for row in result.model.validation.confusion.values()
    ]
    assert "no independent test" in page.locator(".model:visible").inner_text()
    assert "no plots" in visit(rayident.report(tmp_path / "classes")).locator("body").inner_text()
    with pytest.raises(rayident.InputError, match="data differ"):
        rayident.report(tmp_path / "classes", classes | {"b": classes["c"]})

    slow = process() | {"y": np.convolve(process()["a"], 0.5 ** np.arange(30))[:400]}
    rayident.fit(slow, "y", target_lags=1, out=tmp_path / "slow", **QUICK)
    (curve,) = plotted(visit(rayident.report(tmp_path / "slow", slow)), "Steady state: a")
    np.testing.assert_allclose(curve["y"], 2 * np.array(curve["x"]), atol=0.01)


def test_a_selection_shows_its_fuzzy_curves_and_surfaces(visit, tmp_path):
    data = process(2000)
    result = rayident.select(data, "y", out=tmp_path / "run", seed=1)
    page = visit(rayident.report(tmp_path / "run", data))
    (curve,) = plotted(page, "Fuzzy curve: b")
    weights = np.exp(-(((data["b"] - curve["x"][15]) / (0.08 * np.ptp(data["b"]))) ** 2))
    assert curve["y"][15] == pytest.approx(np.average(data["y"], weights=weights), abs=0.02)
    assert np.shape(plotted(page, "Fuzzy surface")[0]["z"]) == (30, 30) and "2 of 3 candidates" in result._repr_html_()
