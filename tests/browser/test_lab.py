"""The readers' notebooks in a real JupyterLab, started as ``make lab`` starts it."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from browser import reading
from playwright.sync_api import expect
from prerequisites import unavailable

NOTEBOOKS = reading.ROOT / "_build" / "notebooks" / "linked"
CHAPTER = "chapter-01-monte-carlo-error.ipynb"
PATIENCE = 240


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not NOTEBOOKS.is_dir():
        unavailable(f"There are no notebooks in {NOTEBOOKS}. Build them with: make book")
    # A copy, since JupyterLab saves what it runs.
    tmp_path = tmp_path_factory.mktemp("lab")
    shutil.copytree(NOTEBOOKS, tmp_path / "notebooks")
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    private = {name: str(tmp_path / f".{name}") for name in folders}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
    ]
    serve = "import runpy, sys; runpy.run_path(sys.argv[1])['serve'](sys.argv[2:])"
    script = reading.ROOT / "tools" / "lab.py"
    server = subprocess.Popen(
        [sys.executable, "-c", serve, script, *options, f"--notebook-dir={tmp_path}"],
        env=os.environ | private,
    )
    try:
        deadline = time.monotonic() + PATIENCE
        # The server writes its address, and then a page that would open it.
        runtime = tmp_path / ".JUPYTER_RUNTIME_DIR"
        while not list(runtime.glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, "No server started."
            time.sleep(0.2)
        yield json.loads(next(runtime.glob("jpserver-*.json")).read_text())
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def lab(chromium, server):
    page = chromium.new_page(viewport=reading.DESKTOP)
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(f"{server['url']}lab/tree/notebooks/{CHAPTER}?reset&token={server['token']}")
    opened(page, CHAPTER)
    yield page
    page.close()


def opened(lab, name):
    """Wait until this notebook is in front with its kernel ready, and see that it asks nothing."""
    lab.wait_for_function(
        "(name) => window.jupyterapp?.shell.currentWidget?.context?.path.endsWith('/' + name)",
        arg=name,
    )
    is_changed = lab.evaluate(
        """async () => {
          const { sessionContext, context } = jupyterapp.shell.currentWidget;
          await sessionContext.ready;
          await sessionContext.session.kernel.info;
          await new Promise((resolve) => setTimeout(resolve, 1000));
          return context.model.dirty;
        }"""
    )
    assert not is_changed
    expect(lab.locator(".jp-Dialog")).to_have_count(0)
    return lab.locator(".jp-Notebook:visible")


def test_links_lead_to_theorems_works_and_problem_sets(lab):
    notebook = opened(lab, CHAPTER)
    notebook.locator("strong", has_text="Theorem 1.2 (").wait_for()
    assert not re.search(r"\{(prf|cite|ref|admonition)|\$\$", notebook.inner_text())

    for link, name, words in [
        ("a[href*='chapter-04'][href*='thm-']", "chapter-04-exact-forests", "Theorem 4."),
        ("a[href*='bibliography']:text('2001')", "bibliography", "Breiman"),
        ("a:text('Open the notebook')", "01-monte-carlo-error", "Problem set 1"),
    ]:
        lab.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=CHAPTER).click()
        notebook.locator(link).first.click()
        cell = opened(lab, f"{name}.ipynb").locator(".jp-Cell.jp-mod-active")
        expect(cell).to_contain_text(words)
        expect(cell).to_be_in_viewport()


def test_opening_an_answer_box_shows_no_key(lab):
    bar = lab.locator(".jp-Placeholder-content", has_text="Answer box").first
    bar.click()
    code = lab.locator(".jp-CodeCell .cm-content", has_text="Answer box").first.inner_text()
    assert "b64decode" in code and not re.search(r"Number\(|Choice\(|why=", code)


def test_a_chapter_runs_and_its_controls_answer(lab):
    lab.evaluate(
        """async () => {
          await jupyterapp.shell.currentWidget.sessionContext.ready;
          await jupyterapp.commands.execute('notebook:run-all-cells');
        }"""
    )
    errors = lab.locator("[data-mime-type='application/vnd.jupyter.stderr'], .jp-mod-error")
    assert errors.all_text_contents() == []

    explorer = lab.locator(".widget-vbox").first
    picture, readout = explorer.locator("svg"), explorer.locator(".ff-readout")
    expect(picture).to_be_visible(timeout=PATIENCE * 1000)
    before, words = picture.inner_html(), readout.text_content()
    explorer.get_by_role("slider").first.press("ArrowRight")
    expect(readout).not_to_have_text(words, timeout=PATIENCE * 1000)
    assert picture.inner_html() != before

    question = lab.locator("ff-question:has([type=text])").first
    low, high, _ = json.loads(question.get_attribute("data-marking"))["right"]
    for value, verdict in [(high + 1, "wrong"), ((low + high) / 2, "right")]:
        # Key by key, since JupyterLab has shortcuts on the digits and on Enter.
        question.get_by_role("textbox").click(click_count=3, delay=50)
        lab.keyboard.type(f"{value:.12g}\n", delay=50)
        expect(question).to_have_attribute("data-verdict", verdict)
