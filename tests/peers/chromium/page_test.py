"""Opens the pages of real jobs, live and saved, in headless Chromium."""

import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

BUILD = Path(os.environ["MILLRACE_BUILD"])
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
--disable-background-networking --disable-component-update --no-proxy-server
--hide-scrollbars --window-size=1100,900""".split()  # noqa: SIM905
MARKUP = "<img src=x onerror=document.title=1><script>document.title=1<"

# How many pixels of a canvas have the colour of one of the style's variables.
COUNT_PIXELS = """
const [id, tone] = arguments, canvas = document.getElementById(id);
const colour = getComputedStyle(canvas).getPropertyValue('--' + tone).trim();
const want = [1, 3, 5].map((at) => parseInt(colour.substr(at, 2), 16));
const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
let count = 0;
for (let i = 0; i < data.length; i += 4)
  count += want.every((value, k) => Math.abs(data[i + k] - value) < 4);
return count;
"""


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        # The page needs no other host, so the browser is given none.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, only_loopback, *as_root]:
            options.add_argument(flag)
        service = Service(shutil.which("chromedriver"))
        cls.browser = webdriver.Chrome(service=service, options=options)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tearDown(self):
        log = self.browser.get_log("browser")
        self.assertEqual([entry for entry in log if entry["level"] == "SEVERE"], [])

    def generate(self, kind, megabytes):
        (self.folder / "in").mkdir()
        argv = [BUILD / "bench/generate", kind, "in", str(megabytes * 10**6), "8"]
        subprocess.run(argv, cwd=self.folder, check=True)

    def open_report(self, *args, status=0):
        argv = ["mrrun", "-j", "4", "-o", "out", "--report", "job.html", *args]
        run = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(run.returncode, status, run.stderr)
        self.assertNotIn("\x1b", run.stderr)
        self.browser.get((self.folder / "job.html").as_uri())

    def text(self, id):
        return self.browser.find_element(By.ID, id).text

    def pixels(self, id, tone):
        return self.browser.execute_script(COUNT_PIXELS, id, tone)

    def wait_for(self, id, text):
        WebDriverWait(self.browser, 60).until(lambda _: text in self.text(id))

    def screenshot(self, name):
        (BUILD / "screenshots").mkdir(exist_ok=True)
        height = self.browser.execute_script("return document.body.scrollHeight")
        self.browser.set_window_size(1100, height + 200)
        body = self.browser.find_element(By.TAG_NAME, "body")
        body.screenshot(str(BUILD / "screenshots" / f"{name}.png"))

    def test_healthy_job(self):
        self.generate("words", 300)
        self.open_report("--split-size", "8M", "wc", "in")
        self.screenshot("healthy")
        self.assertEqual(self.text("state"), "succeeded")
        self.assertRegex(self.text("phases"), r"(?s)map 100%.*300 MB.*reduce 100%")
        self.assertNotIn("Skew", self.text("findings"))
        for canvas in ("timeline", "throughput", "partitions"):
            self.assertGreater(self.pixels(canvas, "reduce"), 50, canvas)
        self.assertEqual(self.pixels("timeline", "failed"), 0)

    def test_skewed_job(self):
        self.generate("amounts-skewed", 100)
        self.open_report("--mapper", "cat", "--reducer", "cut -f1 | uniq -c", "in")
        self.screenshot("skewed")
        self.assertRegex(self.text("findings"), r"Skew\s*Partition \d holds")
        self.assertGreater(self.pixels("partitions", "vanished"), 1000)

    def test_failing_job_shows_users_text_as_text(self):
        self.generate("words", 1)
        said = f"{MARKUP}/script>\x1b[31m"
        (self.folder / "in" / f"z{MARKUP}\x1b[31m").write_text(f"{said}\n")
        mapper = "sleep 0.2; awk '/^</ { print > \"/dev/stderr\"; exit 3 } { print }'"
        self.open_report("--mapper", mapper, "--reducer", "count", "in", status=1)
        self.screenshot("failing")
        self.assertEqual(self.text("state"), "failed")
        self.assertIn(f"z{MARKUP}\\x1b[31m", self.text("findings"))
        self.assertIn(f"{MARKUP}/script>\\x1b[31m", self.text("failures"))
        self.assertEqual(self.browser.find_elements(By.TAG_NAME, "img"), [])
        self.assertEqual(len(self.browser.find_elements(By.TAG_NAME, "script")), 2)
        self.assertGreater(self.pixels("timeline", "failed"), 50)

    def test_live_page_follows_a_job_to_its_end(self):
        (self.folder / "in").write_text("a\n")
        mapper = (
            f"echo 'reporter:counter:group,{MARKUP},7' >&2;"
            " until [ -e go ]; do sleep 0.05; done; cat"
        )
        argv = ["mrrun", "--http", "0", "-o", "out", "--mapper", mapper, "in"]
        job = self.enterContext(
            subprocess.Popen(argv, cwd=self.folder, stderr=subprocess.PIPE, text=True)
        )
        self.addCleanup(job.kill)
        self.browser.get(re.search(r"http://\S+", job.stderr.readline())[0])
        self.wait_for("phases", "1 running")
        self.assertEqual(self.text("state"), "running")
        (self.folder / "go").touch()
        self.assertEqual(job.wait(60), 0)
        self.wait_for("state", "succeeded")
        self.assertIn(f"{MARKUP} 7", self.text("counters"))

    def test_100000_tasks(self):
        page = self.folder / "large.html"
        page.write_bytes(subprocess.check_output(BUILD / "tests/bin/large_report"))
        start = time.monotonic()
        self.browser.get(page.as_uri())
        self.wait_for("phases", "100,000 of 100,000 tasks")
        print(f"loaded in {time.monotonic() - start:.1f} s ", end="", flush=True)
        self.screenshot("large")
        self.assertLess(len(self.browser.find_elements(By.CSS_SELECTOR, "*")), 1000)
        self.assertGreater(self.pixels("timeline", "vanished"), 50)
        self.assertGreater(self.pixels("timeline", "reduce"), 1000)

        timeline = self.browser.find_element(By.ID, "timeline")
        mouse = webdriver.ActionChains(self.browser).move_to_element(timeline)
        mouse.move_by_offset(-300, 0).click_and_hold().move_by_offset(20, 0)
        mouse.release().move_by_offset(5, 0).perform()
        self.screenshot("large-zoomed")
        self.assertEqual(self.pixels("timeline", "reduce"), 0)
        self.assertRegex(self.text("tooltip"), r"map \d+: succeeded\n67 MB in")


if __name__ == "__main__":
    unittest.main()
