"""Take a picture of a real run's page, as docs/view.png. It needs chromium on the PATH.

Run it from the top of a clone, with the dev extra installed: python -m docs.draw_view
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from lessons.replay.file import SHIPPED
from lessons.view.saved import show_file

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    page = Path(folder, "run.html")
    show_file(page, SHIPPED["fixes-a-bug"])
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), ignore_default_args=["--hide-scrollbars"]
    )
    tab = browser.new_page(viewport={"width": 1100, "height": 960}, locale="en-US")
    tab.goto(f"{page.as_uri()}#2")  # the step with the edit
    tab.screenshot(path=Path(__file__).with_name("view.png"))
