"""What a test does with a page. It waits for conditions, and never for a length of time."""

import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

_HOLD = """
const [fetch, gate] = [window.fetch, new Promise((open) => (window.release = open))];
window.fetch = (...request) => gate.then(() => fetch(...request));
"""
SMALLEST_TEXT = """
const texts = [...document.querySelectorAll(".qa-mark i, .qa-state, td")].filter((one) => one.checkVisibility());
return Math.min(...texts.map((one) => parseFloat(getComputedStyle(one).fontSize)));
"""
_REFRESH = """
document.addEventListener("refreshed", () => arguments[0](), { once: true });
document.dispatchEvent(new Event("visibilitychange"));
"""


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def open(self, client, path):
        self.browser.get(f"{client.base_url}{path}")
        self.settle()

    def settle(self):
        """Waits until the board, if there is one, has done all that was asked of it."""
        self.until(lambda: not self.all("#board[aria-busy=true]"))

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def until(self, condition):
        return WebDriverWait(self.browser, 240, 0.02, [StaleElementReferenceException]).until(lambda _: condition())

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def text(self, selector):
        self.settle()
        return self.one(selector).text

    def texts(self, selector):
        self.settle()
        return self.run("return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)", selector)

    def value(self, selector):
        self.settle()
        return self.one(selector).get_property("value")

    def position(self):
        return self.value("#position")

    def cells(self, selector):
        """The rows and columns of the board's cells that match."""
        self.settle()
        script = (
            "return [...document.querySelectorAll(arguments[0])].map((td) => [td.parentNode.rowIndex, td.cellIndex])"
        )
        return list(map(tuple, self.run(script, f"#board td{selector}")))

    def address(self):
        self.settle()
        return dict(parse_qsl(urlsplit(self.browser.current_url).query))

    def focused(self):
        self.settle()
        return self.browser.switch_to.active_element

    def click(self, selector):
        self.one(selector).click()

    def play(self, *moves):
        """Clicks the board's cells for these moves, without waiting in between."""
        for move in moves:
            self.click(f"#board td[data-move='{move}']")

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def type(self, selector, *keys):
        self.one(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, *keys)

    def paste(self, selector, text):
        self.browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["clipboardSanitizedWrite"]})
        self.type(selector)
        self.browser.execute_async_script("navigator.clipboard.writeText(arguments[0]).then(arguments[1])", text)
        self.one(selector).send_keys(Keys.CONTROL, "v")

    def choose(self, selector, text):
        Select(self.one(selector)).select_by_visible_text(text)
        self.settle()

    def chosen(self, selector):
        self.settle()
        return Select(self.one(selector)).first_selected_option.get_property("text")

    def touch(self, selector, across=0.5, swipe=0):
        """Taps an element so far across it, or swipes from there by so many pixels to the right."""
        box = self.run(
            "arguments[0].scrollIntoView({block: 'center'}); return arguments[0].getBoundingClientRect()",
            self.one(selector),
        )
        x, y = box["x"] + across * box["width"], box["y"] + box["height"] / 2
        moves = [("touchMove", [{"x": x + swipe, "y": y}])] if swipe else []
        for kind, points in [("touchStart", [{"x": x, "y": y}]), *moves, ("touchEnd", [])]:
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    @contextmanager
    def slow_server(self):
        """No request of the page is answered before the block ends."""
        self.run(_HOLD)
        yield
        self.run("release()")

    @contextmanager
    def no_server(self):
        self.run("[window.realFetch, window.fetch] = [fetch, () => Promise.reject()]")
        yield
        self.run("window.fetch = realFetch")

    def refresh(self):
        """Has the page look for news now, as it does every few seconds."""
        self.browser.execute_async_script(_REFRESH)

    def errors(self):
        """What the console holds, but for the server's refusals."""
        messages = [entry["message"] for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"]
        return [message for message in messages if not re.search("with a status of (4..|503)", message)]
