"""Headless Chromium, driven as a person would use it: by the words on the page."""

import os
import shutil

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from squad import ROOT, wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# The page may change between finding an element and using it.
MOVED = (exceptions.StaleElementReferenceException, exceptions.ElementClickInterceptedException,
         exceptions.ElementNotInteractableException)
AXE = ROOT / "build-browser/node_modules/axe-core/axe.min.js"
RUN_AXE = """return axe.run().then(({violations}) =>
  violations.flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html}`)));"""
FIND = """const [selector, name] = arguments;
return [...document.querySelectorAll(selector)].find((element) => element.checkVisibility() &&
  !element.ariaDisabled &&
  [element.ariaLabel, element.innerText, element.closest('label')?.innerText].some(
    (text) => text?.trim().split('\\n')[0].replace(/ [\\d,]+$/, '') === name || text === name));"""


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.look(1280, 900)

    def close(self):
        self.driver.quit()

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def look(self, width, height, scheme="light"):
        self.command("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                     mobile=width < 500)
        self.command("Emulation.setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, url, *texts, without=()):
        self.driver.get(url)
        self.expect(*texts, without=without)

    def visit_in_another_tab(self, url, *texts):
        first = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        self.open(url, *texts)
        self.driver.close()
        self.driver.switch_to.window(first)

    def text(self):
        return self.script("return document.body.innerText")

    def wait(self, condition, what):
        def attempt():
            try:
                return condition()
            except MOVED:
                return None
        try:
            return wait_for(attempt, what)
        except AssertionError as error:
            raise AssertionError(f"{error}, on this page:\n{self.text()[:3000]}\n{self.faults()}") from None

    def expect(self, *texts, without=()):
        def is_shown():
            shown = self.text()
            return all(text in shown for text in texts) and not any(text in shown for text in without)
        self.wait(is_shown, f"{texts} without {without}")

    def find(self, name, selector):
        return self.wait(lambda: self.script(FIND, selector, name), f"{selector} named {name!r}")

    def click(self, name, within=""):
        def attempt():
            element = self.find(name, f"{within} :is(a, button, summary, input)")
            self.script("arguments[0].scrollIntoView({block: 'center'})", element)
            element.click()
            return True
        self.wait(attempt, f"a click on {name!r}")

    def field(self, name, within=""):
        return self.find(name, f"{within} :is(input, textarea, select)")

    def type(self, name, *keys, within=""):
        self.field(name, within).send_keys(*keys)

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def focus(self):
        """The role and the name that a screen reader would say."""
        element = self.driver.switch_to.active_element
        return element.aria_role, element.accessible_name

    def tab_to(self, name, *keys):
        """Presses Tab until the control with this name has the focus, and then these keys."""
        def arrives():
            webdriver.ActionChains(self.driver).send_keys(Keys.TAB).perform()
            return self.focus()[1].startswith(name)
        self.wait(arrives, f"Tab to reach {name!r}")
        self.press(*keys)

    def expect_accessible(self):
        """The page may change while axe-core reads it, so only a fault that lasts counts."""
        if not self.script("return Boolean(window.axe)"):
            self.script(AXE.read_text())
        if faults := self.script(RUN_AXE):
            self.wait(lambda: not self.script(RUN_AXE), f"the end of {faults}")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def faults(self):
        """Exceptions, and violations of the content policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
