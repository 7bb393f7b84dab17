#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Open the pages and profiles in the current directory in Chromium, and print TAP."""

import base64
import json
import os
import re
import shutil
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

sys.path.append(str(Path(__file__).parent))
from pprof import Stacks, output, reported, same_stacks  # noqa: E402

OFFLINE = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
           "--window-size=1400,900"]
BOXES = """return [...document.querySelectorAll("#boxes > svg")].map(box => ({
    element: box.querySelector("rect"), title: box.querySelector("title").textContent,
    width: parseFloat(box.getAttribute("width")), style: box.getAttribute("class"),
    colour: getComputedStyle(box.querySelector("rect")).fill }))"""
# Chromium's viewer of the Trace Event Format.  Debian's Chromium lacks it, but Go has a copy.
VIEWER = Path(output("go", "env", "GOROOT").strip()) / "src/cmd/trace/static"
TIMELINE = """const model = new tr.Model();
    new tr.importer.Import(model).importTraces([arguments[0]]);
    return { warnings: model.importWarnings.map(warning => warning.message),
             arrows: model.flowEvents.length,
             slices: model.getAllThreads().flatMap(thread => thread.sliceGroup.slices.map(
                 slice => [slice.title, slice.parentSlice?.title, slice.duration])) }"""
results = 0


def expect(title: str, holds: object) -> None:
    global results
    results += 1
    print(f"{'ok' if holds else 'not ok'} {results} {title}", flush=True)


class Page:
    def __init__(self, browser: Any, name: str) -> None:
        self.browser = browser
        browser.get_log("browser")
        browser.get(Path(name).resolve().as_uri())
        loaded = browser.execute_script("return performance.getEntriesByType('resource')")
        errors = browser.get_log("browser")
        expect(f"{name} opens with no error, and loads nothing {errors or ''}",
               self.boxes() and not loaded and not errors)

    def boxes(self, prefix: str = "") -> list[dict[str, Any]]:
        """Those whose titles begin so, the widest first."""
        return sorted((box for box in self.browser.execute_script(BOXES)
                       if box["title"].startswith(prefix)), key=lambda box: -float(box["width"]))

    def search(self, text: str) -> str:
        field = self.browser.execute_script("return document.getElementById('search')")
        field.click()
        field.send_keys(text)
        return str(self.browser.execute_script(
            "return document.getElementById('status').textContent"))

    def check_zoom(self, prefix: str) -> None:
        before = self.boxes(prefix)[0]
        before["element"].click()
        expect(f"a click makes {prefix} fill the width",
               before["width"] < 99 and self.boxes(prefix)[0]["width"] == 100)
        webdriver.ActionChains(self.browser).send_keys(Keys.ESCAPE).perform()
        expect("Escape goes back", self.boxes(prefix)[0]["width"] == before["width"])


def check_flame_graph(browser: Any, name: str) -> None:
    page = Page(browser, name)
    frames = ["do_syscall_64 ", "Py_BytesMain ", "work ", "py::handle_request:",
              "java::Serve.checksum"]
    colours = [page.boxes(frame)[0]["colour"] for frame in frames]
    kinds = [page.boxes(frame)[0]["style"].rstrip("01234") for frame in frames]
    expect("kernel, native, inlined, Python and Java frames differ",
           len(set(colours)) == 5 and kinds == ["kernel", "native", "inlined", "Python", "Java"])
    expect("markup in a name stays text",
           page.boxes("]]></script><b>") and not browser.execute_script(
               "return document.querySelector('b')"))
    page.check_zoom("py::handle_request:")

    # Python's loop is in most of its stacks several times.
    (_, stacks), = reported("mixed.data").values()
    expected = sum(n for stack, n in stacks.items() if "_PyEval_EvalFrameDefault" in stack)
    status = page.search("evalframedefault")
    expect(f"a search has the total of perf report ({status})",
           status.startswith(f"Found: {expected / 1e6:,.3f} ms"))
    found = [box["title"] for box in page.boxes() if "found" in box["style"]]
    expect("and marks the frames", found and all("EvalFrameDefault" in title for title in found))


def check_comparison(browser: Any) -> None:
    page = Page(browser, "compared.html")
    slower = page.boxes("hash ")[0]
    red, green, blue = map(int, re.findall(r"\d+", slower["colour"]))
    expect("what has become slower is red", red > green == blue and "; before " in slower["title"])
    page = Page(browser, "reversed.html")
    red, _, blue = map(int, re.findall(r"\d+", page.boxes("hash ")[0]["colour"]))
    expect("what has become faster is blue", blue > red)


def check_timeline(browser: Any) -> None:
    Path("viewer.html").write_text(f'<script src="{VIEWER}/webcomponents.min.js"></script>' +
                                   (VIEWER / "trace_viewer_full.html").read_text())
    browser.get(Path("viewer.html").resolve().as_uri())
    model = browser.execute_script(TIMELINE, Path("offcpu.json").read_text())
    waited = sum(ms for title, parent, ms in model["slices"]
                 if (title, parent) == ("take_turn", "take_turns"))
    expect(f"the trace viewer takes the timeline with no warning {model['warnings'][:3] or ''}",
           model["slices"] and not model["warnings"])
    expect("it has the waits, and arrows from their wakers", waited > 2500 and model["arrows"] >= 3)


def read_with_speedscope(browser: Any, name: str) -> Stacks:
    """Have speedscope import a file, and then export it in its own plain format."""
    content = base64.b64encode(Path(name).read_bytes()).decode()
    Path("load.js").write_text(f"speedscope.loadFileFromBase64('{name}', '{content}')")
    browser.get("about:blank")
    browser.get(f"{Path(sys.argv[1]).resolve().as_uri()}/index.html"
                f"#localProfilePath={Path('load.js').resolve()}")
    for _ in range(120):
        webdriver.ActionChains(browser).key_down(Keys.CONTROL).send_keys("s").key_up(
            Keys.CONTROL).perform()
        time.sleep(1)
        if saved := list(Path("downloads").glob("*.json")):
            break
    file = json.loads(saved[0].read_text())
    shutil.rmtree("downloads")

    stacks: Stacks = Counter()
    stack: list[str] = []
    last = 0
    for event in file["profiles"][0]["events"]:
        stacks[tuple(stack)] += event["at"] - last
        last = event["at"]
        if event["type"] == "O":
            stack.append(file["shared"]["frames"][event["frame"]]["name"])
        else:
            stack.pop()
    return +stacks


def main() -> None:
    options = webdriver.ChromeOptions()
    for argument in OFFLINE + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory":
                                              str(Path("downloads").resolve())})
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
        check_flame_graph(browser, "flamegraph.html")
        check_flame_graph(browser, "flamegraph.svg")
        check_comparison(browser)
        Page(browser, "offcpu.svg").check_zoom("take_turn ")
        check_timeline(browser)
        (_, stacks), = reported("python.data", "--no-inline").values()
        expect("speedscope has the totals and the stacks of perf report",
               same_stacks(read_with_speedscope(browser, "python.pb.gz"), stacks))


if __name__ == "__main__":
    main()
