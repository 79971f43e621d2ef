"""Time each problem set in the built site's JupyterLite, from opening it to its first check.

Run ``make book`` first. Every visit is a first one: a new browser, with an empty cache.
"""

import shutil
import statistics
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

LITE = Path(__file__).resolve().parents[1] / "_build" / "html" / "lite"
N_VISITS = 3


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


def seconds_to_first_check(address: str) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(address)
        page.locator(".jp-Notebook-ExecutionIndicator[data-status='idle']").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Run All Cells", exact=True).click()
        # A locator would look only every half second.
        page.wait_for_function(
            """() => [...document.querySelectorAll('.jp-OutputArea-output')]
                .some((output) => output.textContent.includes('Not attempted yet'))""",
            polling=50,
        )
        return time.perf_counter() - start


def main() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=LITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for notebook in sorted(LITE.glob("files/*.ipynb")):
            address = f"http://127.0.0.1:{server.server_port}/notebooks/?path={notebook.name}"
            times = [seconds_to_first_check(address) for _ in range(N_VISITS)]
            median, slowest = statistics.median(times), max(times)
            print(f"{notebook.stem:32} median {median:.1f} s, slowest {slowest:.1f} s", flush=True)
        server.shutdown()


if __name__ == "__main__":
    main()
