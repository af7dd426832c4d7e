"""The built-in page, in headless Chromium. TOLKA_SCREENSHOTS names a folder for pictures of it."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from support.models import RECITAL
from support.server import Server, wait_until

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b><script>document.title='run'</script>"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, server, part="translator"):
        self.driver.get(server.url)
        wait_until(self[part].is_displayed)

    def __getitem__(self, name):
        return self.driver.find_element("id", name)

    def text(self, name):
        return self[name].get_property("textContent")

    def await_text(self, name, text):
        wait_until(lambda: self.text(name) == text or self.text("error"))
        assert self.text("error") == ""

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def photograph(self, name):
        if folder := os.environ.get("TOLKA_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder, name + ".png"))

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


@pytest.fixture(scope="module")
def browser():
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    if None in programs:
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    # No name resolves, so the page has to do without a network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):  # fmt: skip
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


@pytest.fixture
def page(browser):
    made = Page(browser)
    made.resize(1100, 760)
    yield made
    assert [entry for entry in browser.get_log("browser") if "401" not in entry["message"]] == []


def test_it_translates_as_one_types_and_as_languages_change(page, server):
    page.open(server)
    page["text"].send_keys("One. Two\n\n  three")
    page.await_text("translation", "One. Two\n\n  three")
    page["text"].send_keys("!")
    page.await_text("translation", "One. Two\n\n  three!")
    assert [option.text for option in Select(page["target"]).options] == ["German"]
    Select(page["source"]).select_by_visible_text("French")
    Select(page["target"]).select_by_visible_text("English")
    wait_until(lambda: page["translation"].get_attribute("lang") == "en")


def test_markup_stays_text(page, server):
    page.open(server)
    page["prompt"].send_keys(MARKUP[:50] + RECITAL[0])
    page["temperature"].clear()
    page["temperature"].send_keys("0", Keys.ENTER)
    page.await_text("continuation", MARKUP[:50] + RECITAL)
    # The copier has no brackets, but a text that is in the target language already comes back whole.
    page.driver.execute_script(
        "document.getElementById('target').add(new Option('English', 'en', true, true))"
    )
    page["text"].send_keys(MARKUP)
    page.await_text("translation", MARKUP)
    page["translation"].find_element("class name", "word").click()
    wait_until(page["alternatives"].is_displayed)
    assert "onerror" in page.text("alternatives")
    assert page.driver.find_elements("css selector", "main img, main script, #translation b") == []
    assert page.driver.title == "Tolka"


def test_it_asks_for_a_key(page, tolka, copier):
    with Server(tolka, "-m", f"en-de={copier}", env={"TOLKA_API_KEYS": "open"}) as server:
        page.open(server, "key-form")
        page["key"].send_keys("open", Keys.ENTER)
        wait_until(page["text"].is_displayed)
        page["text"].send_keys("abc")
        page.await_text("translation", "abc")


@pytest.mark.parametrize(("name", "size"), [("desk", (1100, 760)), ("phone", (360, 900))])
def test_an_alternative_is_chosen_by_keyboard(page, tolka, shared, reciter, name, size):
    text = "A man is riding a bike down the street. Two dogs play in the snow."
    with Server(tolka, "-m", shared / "models/multi30k-en-de", "-m", f"reciter={reciter}") as server:
        page.resize(*size)
        page.open(server)
        page.press(Keys.TAB * 4, text)
        page.await_text("translation", first := server.translate(text))
        page.press(Keys.TAB, Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
        wait_until(page["alternatives"].is_displayed)
        page.press(Keys.ESCAPE)
        assert page.driver.switch_to.active_element.text == first.split()[2]
        page.press(Keys.ENTER)
        wait_until(page["alternatives"].is_displayed)
        page.press(Keys.DOWN)
        page.photograph(name)
        chosen = page.driver.switch_to.active_element.get_property("textContent")
        page.press(Keys.ENTER)
        assert first != page.text("translation") == f"Ein Mann {chosen} {first.partition('. ')[2]}"
        assert page.driver.execute_script("return document.documentElement.scrollWidth") <= size[0]
