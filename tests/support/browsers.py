"""Our pages in real browsers, worked with real keys. Selenium drives both alike."""

import base64
import contextlib
import itertools
import json
import shutil
import subprocess
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

PROJECTOR, PHONE = (1280, 720), (360, 640)
PROGRAMS = {
    "chromium": ("chromium-headless-shell", "chromedriver"),
    "firefox": ("firefox-esr", "geckodriver"),
}
WATCHER = "() => { window.faults = []; addEventListener('error', e => faults.push(e.message)); }"


class Browser:
    """One window. A page must raise no error, and ask the network for nothing."""

    def __init__(self, name, folder):
        self.webdriver = webdriver = pytest.importorskip("selenium.webdriver")
        self.psutil = pytest.importorskip("psutil")
        program, driver = map(shutil.which, PROGRAMS[name])
        if not (program and driver):
            pytest.skip(f"needs {' and '.join(PROGRAMS[name])}")
        if name == "chromium":
            options, start = webdriver.ChromeOptions(), webdriver.Chrome
            service = webdriver.ChromeService(driver)
            for flag in "headless", "no-sandbox", "disable-gpu", "force-prefers-reduced-motion":
                options.add_argument(f"--{flag}")
        else:
            options, start = webdriver.FirefoxOptions(), webdriver.Firefox
            service = webdriver.FirefoxService(driver)
            options.add_argument("-headless")
            options.set_preference("ui.prefersReducedMotion", 1)
            options.set_preference("dom.ipc.processPrelaunch.enabled", False)  # spare processes
        options.binary_location, options.enable_bidi = program, True
        self.driver, self.folder, self.numbers = start(options, service), folder, itertools.count()
        self.driver.script.add_preload_script(WATCHER)
        self.size = None

    def quit(self):
        """Debian starts Chromium from a shell script, and the driver would end only the script."""
        started = self.psutil.Process(self.driver.service.process.pid).children(recursive=True)
        try:
            self.driver.quit()
        finally:
            for process in started:
                with contextlib.suppress(self.psutil.NoSuchProcess):
                    process.kill()

    def open(self, html, size=PROJECTOR, fragment=""):
        path = self.folder / f"{next(self.numbers)}.html"
        path.write_text(html, encoding="utf-8")
        self.resize(size)
        self.driver.get(path.as_uri() + fragment)
        return self

    def resize(self, size):
        if size != self.size:
            self.size, window = size, self.driver.current_window_handle
            viewport = {"width": size[0], "height": size[1]}
            self.driver.browsing_context.set_viewport(context=window, viewport=viewport)

    def wait(self, expression, *arguments, patience=120):
        """The expression's value, as soon as that is true."""
        deadline = time.monotonic() + patience
        while not (value := self.run(expression, *arguments)):
            assert time.monotonic() < deadline, f"still false: {expression} {arguments}"
            time.sleep(0.1)
        return value

    def faults(self):
        asked = "performance.getEntriesByType('resource').map(entry => entry.name)"
        return [fault for fault in self.run(f"[...faults, ...{asked}]") if "data:" not in fault]

    def run(self, expression, *arguments):
        # Only through eval does Firefox's driver see the constants of the page's scripts.
        function = json.dumps(f"(function () {{ return {expression} }})")
        return self.driver.execute_script(
            f"return window.eval({function})(...arguments)", *arguments
        )

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def click(self, selector):
        self.all(selector)[0].click()

    def text(self, selector):
        return self.run("document.querySelector(arguments[0]).innerText", selector)

    def type(self, words):
        self.webdriver.ActionChains(self.driver).send_keys(words).perform()

    def press(self, *keys):
        """Keys by Selenium's names, such as "RIGHT" or "SHIFT+TAB"."""
        chain = self.webdriver.ActionChains(self.driver)
        for combination in keys:
            codes = [getattr(self.webdriver.Keys, key, key) for key in combination.split("+")]
            for code in codes:
                chain.key_down(code)
            for code in reversed(codes):
                chain.key_up(code)
        chain.perform()

    def pdf(self, width, height):
        """The page, printed on paper of so many centimetres with the margins that it asks for."""
        options = pytest.importorskip("selenium.webdriver.common.print_page_options").PrintOptions()
        options.page_width, options.page_height, options.shrink_to_fit = width, height, False
        path = self.folder / f"{next(self.numbers)}.pdf"
        path.write_bytes(base64.b64decode(self.driver.print_page(options)))
        return path


@contextlib.contextmanager
def serving(folder):
    """A plain file server on loopback. It gives its address, and a list of what it was asked."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def pages_of(pdf):
    """The words on each page of a PDF file."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    done = subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, check=True)
    return done.stdout.decode().split("\f")[:-1]
