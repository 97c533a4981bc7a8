"""Make docs/report.png, with `python -m tests.report.first_screen`."""

import base64
import io
import subprocess
import sys
import tempfile

from PIL import Image

from tests.report.browser import chromium
from tests.support import ROOT, Folder

JOB = {"name": "fraud", "every": "6h", "windows": ["all", "1d"], "group_by": ["region"]}
WIDTH = 960

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Folder(scratch)
        log = subprocess.check_output([sys.executable, ROOT / "examples/make_incident_log.py", "mix"])
        rules = [{"metric": "recall", "drop": 0.02}]
        folder.run(folder.write("log.csv", log), alerts=rules, outputs=["out.jsonl"], **JOB)
        folder.call("report", "out.jsonl", "-o", "report.html")
        browser.open(folder / "report.html", WIDTH)
        width = browser.value_of("document.documentElement.clientWidth")
        height = browser.value_of("document.querySelector('#why').getBoundingClientRect().bottom") + 16
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1.5}
        shot = base64.b64decode(browser.devtools("Page.captureScreenshot", clip=clip)["data"])
    few_colours = Image.open(io.BytesIO(shot)).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE)
    few_colours.save(ROOT / "docs/report.png", optimize=True)
