"""The dashboard's lists, charts and comparisons, in a real browser."""

import re
import shlex
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
from selenium.webdriver import Keys

from qarena.api.run import Run
from qarena.core.errors import InputError
from tests.web.browser import resize
from tests.web.conftest import MARKUP, add_ratings, add_sweep, amend_status

OUT_OF_VIEW = """
const cutOff = (one) => one.getBoundingClientRect().right > innerWidth || one.scrollWidth > one.clientWidth + 1;
const parts = [...document.querySelectorAll("html, .qa-scroll, .qa-table td, .run *")];
return parts.filter(cutOff).map((one) => one.outerHTML);
"""
SMALL_TARGETS = """
const targets = [...document.querySelectorAll("a, button, select, summary, textarea, input")];
return targets.filter((one) => one.checkVisibility()).map((one) => one.closest("label") ?? one)
  .filter((one) => Math.min(one.offsetWidth, one.offsetHeight) < 44).map((one) => one.outerHTML);
"""
FAINT_TEXT = """
const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
function luminance(layers) {
  for (const [fillStyle, globalAlpha] of layers) Object.assign(canvas, { fillStyle, globalAlpha }).fillRect(0, 0, 1, 1);
  const linear = (byte) => (byte < 11 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}
const under = (one) => (one.matches(".qa-mark") ? one.previousElementSibling : one.parentElement);
const stylesOf = (one) => (one ? [...stylesOf(under(one)), getComputedStyle(one)] : []);
function isFaint(one) {
  const styles = stylesOf(one);
  const behind = styles.map((style) => [style.backgroundColor, 1]);
  const ink = [styles.at(-1).color, styles.reduce((opacity, style) => opacity * style.opacity, 1)];
  const ratio = (luminance([...behind, ink]) + 0.05) / (luminance(behind) + 0.05);
  const needed = parseFloat(styles.at(-1).fontSize) >= 24 ? 3 : 4.5;
  return ink[0] !== "rgba(0, 0, 0, 0)" && Math.max(ratio, 1 / ratio) < needed;
}
const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
const shown = [...document.querySelectorAll("body :not(:disabled, [aria-disabled=true])")].filter(hasText);
return shown.filter((one) => one.checkVisibility() && isFaint(one)).map((one) => one.outerHTML);
"""


def evaluation(episodes, score):
    result = {"intervals": {"mean_score": [score - 0.1, score + 0.1]}}
    line = {"kind": "evaluation", "task": "tictactoe", "seconds": episodes / 100, "episodes": episodes}
    return line | {"measure": "luck", "score": score, "result": result}


def test_a_live_run_is_watched_scaled_and_stopped(page, client, live):
    page.open(client, "/runs/demo")
    assert "4242" in page.text("#workers")
    assert page.all("#charts svg") == []
    live.folder.append_metrics([evaluation(1234, 0.5)])
    live.beat(episodes=1234)
    page.until(lambda: page.text("#episodes") == "1,234" and page.all("#charts svg"))

    page.type("#scale [name=workers]", "3", Keys.ENTER)
    page.until(lambda: live.beat().workers == {"tictactoe": 3})
    page.click("#stop button")
    page.browser.switch_to.alert.accept()
    page.until(lambda: live.beat().stop)


def test_a_refresh_keeps_the_focus_the_scrolling_and_what_was_typed(page, client, live, runs):
    resize(page.browser, 700, 800)
    page.open(client, "/runs/demo")
    page.run("document.styleSheets[0].insertRule('#workers table { min-width: 900px }')")
    page.type("#scale [name=workers]", "7")
    table, link = page.one("#workers"), page.one(".tabs a")
    page.run("arguments[0].scrollLeft = 40; arguments[1].focus()", table, link)
    live.beat(episodes=99, scaling_limit="Redis is busy")
    page.refresh()
    assert "Redis is busy" in table.text
    assert (page.focused(), table.get_property("scrollLeft"), page.value("[name=workers]")) == (link, 40, "7")
    live.beat(requested_workers=2)
    page.refresh()
    assert page.value("[name=workers]") == "2"

    page.open(client, "/")
    page.click("#tick-solved")
    page.run("arguments[0].focus()", link := page.one("#run-solved a"))
    amend_status(runs, "solved", updated_at=4e9)
    page.refresh()
    assert page.texts(".run header a") == ["demo", "solved", "novice"]
    assert (page.focused(), page.one("#tick-solved").is_selected()) == (link, True)


def test_what_a_form_says_stays_as_long_as_it_is_true(page, client, live, monkeypatch):
    def scale(workers):
        page.type("#scale [name=workers]", workers, Keys.ENTER)
        return page.until(lambda: page.text("#scale output"))

    def after_a_refresh():
        page.refresh()
        return page.text("#scale output")

    page.open(client, "/runs/demo")
    assert (scale("3"), after_a_refresh()) == ("Asked.", "Asked.")
    live.beat(requested_workers=3)
    assert after_a_refresh() == ""
    with page.no_server():
        assert scale("4") == "The server does not answer."
    assert after_a_refresh() == ""
    monkeypatch.setattr(Run, "scale", Mock(side_effect=InputError("it runs in one process")))
    assert scale("4") == after_a_refresh() == "it runs in one process"


def test_a_sweeps_settings_are_not_broken_across_lines(page, client, runs):
    add_sweep(runs, {"learning_rate": 0.0001, "epsilon": 0.25})
    page.open(client, "/sweeps/tuning")
    lines = """
    const range = new Range();
    range.selectNodeContents(arguments[0]);
    return range.getClientRects().length;
    """
    first = page.one(".qa-setting")
    assert (first.text.rstrip(","), page.run(lines, first)) == ("learning_rate=0.0001", 1)


def test_the_focus_is_not_hidden_under_the_heading(page, client, runs):
    for number in range(12):
        shutil.copytree(runs / "novice", runs / f"copy-{number}")
    resize(page.browser, 390, 500)
    page.open(client, "/")
    page.run("arguments[0].focus()", page.all(".run a")[-1])
    gap = "return document.activeElement.getBoundingClientRect().top - arguments[0].getBoundingClientRect().bottom"
    for _ in range(30):
        page.focused().send_keys(Keys.SHIFT, Keys.TAB)
        assert page.run(gap, page.one(".sticky")) >= 0


def test_a_chart_is_read_by_keys_and_by_touch(page, client, live):
    live.folder.append_metrics([evaluation(100, 0.2), evaluation(200, 0.4), evaluation(300, 0.6)])
    page.open(client, "/runs/demo")
    readout = partial(page.text, "#charts .qa-readout")
    assert readout() == "0.6 (0.5 to 0.7) at 3 seconds"
    page.one("#charts figure").send_keys(Keys.LEFT)
    page.refresh()
    assert readout() == "0.4 (0.3 to 0.5) at 2 seconds"
    page.touch("#charts svg", across=0.3)
    assert readout() == "0.2 (0.1 to 0.3) at 1 second"


def test_ticked_runs_are_compared_and_play_a_match(page, client, runs):
    add_ratings(runs, "solved")
    page.open(client, "/")
    for name in ("solved", "novice"):
        assert not page.one("#compare").is_enabled()
        page.click(f"#tick-{name}")
    page.click("#compare")
    assert not page.one("[data-along=y]").is_displayed()  # A run's own ladder says nothing of the other run.
    page.click(".qa-verdict button")
    page.until(lambda: "In the match" in page.text(".qa-verdict"))
    assert page.text(".qa-verdict b") == "solved is better"
    page.click(".qa-verdict button")
    record = partial(re.findall, r"(?:won|drew|lost) (\d+)")
    page.until(lambda: sum(map(int, record(page.text(".qa-verdict")))) == 400)

    page.click("#comparison summary")
    page.one("[data-along=y]").send_keys(Keys.DOWN)
    page.refresh()
    assert page.text("[data-along=y] .qa-readout") == "random: 0 (0 to 0)"


def test_the_advice_on_an_empty_page_leads_to_its_folder(page, serve, runs, tmp_path):
    page.open(serve(folder := tmp_path / "my runs"), "/runs")
    assert shlex.split(page.text(".empty code")) == ["qarena", "train", "tictactoe", "--runs", str(folder)]
    assert not page.one("#compare").is_displayed()
    shutil.copytree(runs, folder)
    page.refresh()
    assert (len(page.all(".run")), page.one("#compare").is_displayed()) == (2, True)


def test_every_page_fits_a_phone_and_a_finger_and_keeps_text_as_text(page, client, runs, live):
    add_sweep(runs)
    amend_status(runs, "solved", warnings=[MARKUP + "w" * 200], error=MARKUP)
    add_ratings(runs, "solved", baseline=MARKUP)
    name = (runs / "solved").rename(runs / ("é" + "w" * 79)).name
    (runs / "novice").rename(runs / "n")
    resize(page.browser, 360, 740)
    for path in ("/", f"/compare?run={name}&run=n", "/sweeps/tuning", "/runs/demo", f"/runs/{name}"):
        page.open(client, path)
        assert (page.run(OUT_OF_VIEW), page.run(SMALL_TARGETS), page.all("main img")) == ([], [], []), path
    assert page.text(".notice") == MARKUP


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(page, site, scheme):
    def emulate(*features):
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    emulate({"name": "prefers-color-scheme", "value": scheme})
    boards = (
        "solved?position=X..O....X",
        "discs?position=4453",
        "tiles?position=2,4,8,16/32,64,128,256/512,1024,2048,4096/0,0,0,0",
    )
    faint = []
    try:
        for path in ("/", "/compare?run=solved&run=novice", *(f"/runs/{board}" for board in boards)):
            page.open(site, path)
            faint += page.run(FAINT_TEXT)
    finally:
        emulate()
    assert faint == []


def test_a_page_of_another_site_cannot_stop_a_run(page, client, live, tmp_path):
    (tmp_path / "index.html").write_text(f'<form method=post action="{client.base_url}/api/runs/demo/stop"><button>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.browser.get(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    page.click("button")
    page.until(lambda: "other sites" in page.browser.page_source)
    assert not live.beat().stop
