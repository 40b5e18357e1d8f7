"""Uses the dashboard in headless Chromium."""

import shutil
import subprocess
from pathlib import Path
from unittest import SkipTest

from .harnesses import PROGRAMS
from .scratch import Scratch

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
PLAYWRIGHT = Path(__file__).parents[3] / "web/node_modules/playwright"


def require() -> None:
    if not CHROMIUM:
        raise SkipTest("chromium was not found; install it")
    if not PLAYWRIGHT.exists():
        raise SkipTest("Playwright was not found; run `npm ci` in web/")


def allow(scratch: Scratch, link: str, text: str) -> None:
    """Signs in with the link, and allows the request that shows this text."""
    command = ["node", str(PROGRAMS / "allow.cjs"), str(PLAYWRIGHT), str(CHROMIUM), link, text]
    run = subprocess.run(command, env=scratch.environment(), capture_output=True, text=True)
    if run.returncode != 0:
        raise AssertionError(f"The request could not be allowed in the browser:\n{run.stderr}")
