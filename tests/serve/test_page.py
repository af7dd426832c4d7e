"""The built-in page, in headless Chromium. TOLKA_SCREENSHOTS names a folder for pictures of it."""

import json
import os
import re
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from support import chat
from support.models import RECITAL, write_random_t5
from support.server import Server, wait_until
from support.sound import chirp, wav_of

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

    def paste(self, name, text):
        self[name].click()
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def send_file(self, path):
        """Returns the link to its translation."""
        self["file"].send_keys(str(path))
        self["send-file"].click()
        wait_until(lambda: "Download" in self.text("file-state") or self.text("error"))
        assert self.text("error") == ""
        return self["file-state"].find_element("tag name", "a")

    def photograph(self, name):
        if folder := os.environ.get("TOLKA_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder, name + ".png"))

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


@pytest.fixture
def page(browser):
    made = Page(browser)
    made.resize(1100, 760)
    yield made
    browser.execute_script("localStorage.clear()")
    messages = [entry["message"] for entry in browser.get_log("browser")]
    assert [message for message in messages if not re.search("status of 40[01]", message)] == []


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


def languages_of(page):
    return [page[side].get_property("value") for side in ("source", "target")]


def test_it_remembers_its_languages(page, server):
    page.open(server)
    assert languages_of(page) == ["en", "de"]
    Select(page["source"]).select_by_visible_text("French")
    Select(page["target"]).select_by_visible_text("English")
    page.open(server)
    assert languages_of(page) == ["fr", "en"]
    for stored in ('{"source": "xx", "target": "yy"}', "{"):
        page.driver.execute_script("localStorage.setItem('tolka.languages', arguments[0])", stored)
        page.open(server)
        assert languages_of(page) == ["en", "de"]


def test_all_of_a_text_gets_one_language(page, server, detects):
    text = "Hello. Le chien court dans le jardin avec les enfants de nos voisins."
    page.open(server)
    Select(page["source"]).select_by_value("auto")
    Select(page["target"]).select_by_value("de")
    page.paste("text", text)
    page.await_text("translation", text)
    assert Select(page["source"]).first_selected_option.text == "Detected: French"


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_copy_and_clear(page, server, has_clipboard):
    text = f"One. Two\n{has_clipboard}"
    page.open(server)
    if not has_clipboard:
        page.driver.execute_script("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    assert not page["copy"].is_enabled()
    page["text"].send_keys(text)
    page.await_text("translation", text)
    page["copy"].click()
    page.await_text("copied", "Copied")
    page["clear"].click()
    page.await_text("translation", "")
    assert page.driver.switch_to.active_element == page["text"]
    page["text"].send_keys(Keys.CONTROL, "v")
    assert page["text"].get_property("value") == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_glossary_is_loaded_from_a_file(page, real, tmp_path, encoding):
    (tmp_path / "terms.csv").write_text("German;English\r\nKöter;dog\r\n", encoding)
    page.open(real)
    page["text"].send_keys("A dog runs.")
    page["glossary-box"].click()
    page["glossary-file"].send_keys(str(tmp_path / "terms.csv"))
    wait_until(lambda: "Köter" in page.text("translation") or page.text("error"))
    assert page.text("error") == ""
    page["glossary"].send_keys("cat")
    wait_until(lambda: "line 3" in page.text("error"))


def test_a_sound_is_transcribed_and_downloaded(page, server, tolka, whisper, tmp_path):
    sound = tmp_path / "<b>talk.wav"
    sound.write_bytes(wav_of(chirp(2.5)))

    def command(*flags):
        return tolka.run("transcribe", "-m", whisper, "--device", "cpu", sound, *flags).lines

    page.open(server, "transcriber")
    page["sound"].send_keys(str(sound))
    page["transcribe"].click()
    page.await_text("sound-state", "Download <b>talk.txt")
    assert page.text("transcript") == " ".join(command())

    Select(page["speech-format"]).select_by_value("srt")
    Select(page["speech-target"]).select_by_visible_text("English")
    page["speech-prompt"].send_keys("ab", Keys.ENTER)
    page.await_text("sound-state", "Download <b>talk.srt")
    downloads = tmp_path / "downloads"
    page.driver.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)}
    )
    page["sound-state"].find_element("tag name", "a").click()
    wait_until(lambda: any(downloads.glob("*.srt")))
    expected = command("--format", "srt", "--to", "en", "--prompt", "ab")
    assert next(downloads.glob("*.srt")).read_text().split("\n")[:-1] == expected != []

    (tmp_path / "bad.wav").write_bytes(b"ID3" * 99)
    page["sound"].send_keys(str(tmp_path / "bad.wav"))
    page["transcribe"].click()
    wait_until(lambda: "damaged" in page.text("error"))
    assert page.text("sound-state") == page.text("transcript") == ""


def test_a_file_is_translated_and_downloaded(page, tolka, copier, tmp_path):
    file = tmp_path / "my wörds #1.json"
    file.write_text('{"greeting": "Hello {name}"}')
    with Server(tolka, "-m", f"en-de={copier}", env={"TOLKA_API_KEYS": "open"}) as server:
        page.open(server, "key-form")
        page["key"].send_keys("open", Keys.ENTER)
        wait_until(page["file"].is_displayed)
        assert ".json" in page["file"].get_attribute("accept").split(",")
        downloads = tmp_path / "downloads"
        behaviour = {"behavior": "allow", "downloadPath": str(downloads)}
        page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        page.send_file(file).click()
        wait_until(lambda: any(downloads.glob("*.json")))
        assert json.loads(next(downloads.glob("*.json")).read_text()) == {"greeting": "Hello {name}"}
        file.write_text("{")
        page["send-file"].click()
        wait_until(lambda: "choose it again" in page.text("error"))
        page["file"].send_keys(str(file))
        page["send-file"].click()
        wait_until(lambda: "JSON" in page.text("error"))
        assert page.text("file-state") == ""


@pytest.mark.parametrize(("name", "size"), [("desk-checks", (1100, 1000)), ("phone-checks", (360, 1500))])
def test_it_shows_what_the_checks_found(page, tolka, tmp_path, name, size):
    text = "A man has two dogs."
    (tmp_path / "notes.txt").write_text(f"\n{text}\n")
    with Server(tolka, "-m", f"en-de={write_random_t5(tmp_path, max_length=60)}") as server:
        reason = server.post("/translate", q=text, source="en", target="de").json["findings"][0]["reason"]
        page.resize(*size)
        page.open(server)
        page.paste("text", text)
        wait_until(lambda: reason + text in page.text("findings"))
        page["glossary-box"].click()
        page.send_file(tmp_path / "notes.txt")
        assert f"line 2: {reason}{text}" in page.text("file-findings")
        page.photograph(name)
        assert page.driver.execute_script("return document.documentElement.scrollWidth") <= size[0]
        page["clear"].click()
        page.await_text("findings", "")


def test_a_url_or_an_abbreviation_is_not_cut(page, real):
    text = "A dog runs to https://example.org/park?Gate=2 on av. Foch."
    page.open(real)
    page.paste("text", text)
    page.await_text("translation", real.translate(text))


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


def test_a_chat_keeps_its_turns_and_folds_the_reasoning(page, tolka, tmp_path):
    template = "{{ raise_exception('too long') if messages | length > 3 else '' }}" + chat.THINKER
    with Server(tolka, "-m", chat.write_speaker(tmp_path, template, chat.THOUGHT)) as server:
        page.open(server, "chat")
        for count in (1, 2):
            page.paste("message", MARKUP)
            page.press(Keys.ENTER)
            page.await_text("turns", (MARKUP + "Reasoninghm1:Yes") * count)
            page.await_text("send", "Send")
        assert not page["turns"].find_element("tag name", "details").get_property("open")
        page.photograph("chat")
        page["message"].send_keys("a", Keys.ENTER)
        wait_until(lambda: "too long" in page.text("error"))
        assert page["message"].get_property("value") == "a"
        page["new-chat"].click()
        page["send"].click()
        page.await_text("turns", "aReasoninghm1:Yes")
