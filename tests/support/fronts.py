"""The command, the Python package and the server, behind one interface. Models go by their short names."""

import csv
import json
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

from support.package import import_package
from support.program import text_of


@dataclass
class Result:
    text: str | bytes
    reasons: list[tuple[int, str]]  # With their lines.


def form(name, contents, **fields):
    """The body and the headers of an upload."""
    head = '--boundary\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    body = b"".join(f"{head.format(key, '')}{value}\r\n".encode() for key, value in fields.items())
    body += head.format("file", f'; filename="{name}"').encode() + contents + b"\r\n--boundary--\r\n"
    return body, {"Content-Type": "multipart/form-data; boundary=boundary"}


class Command:
    def __init__(self, tolka, models, folder):
        self.tolka, self.models, self.folder = tolka, models, folder

    def _run(self, model, *flags, source="en", glossary=None, text=None):
        flags = [*flags, "--from", source, "--to", "de", "--review", self.folder / "review"]
        flags += ["--glossary", glossary] if glossary else []
        done = self.tolka.run("translate", "-m", self.models[model], *flags, text=text)
        assert done.status == 0, done.error
        with (self.folder / "review").open(newline="") as review:
            rows = csv.DictReader(review, delimiter="\t")
            return done, [(int(row["line"].rpartition(":")[2]), row["reason"]) for row in rows]

    def translate(self, model, text, **options):
        done, reasons = self._run(model, text=text_of([text]), **options)
        return Result("\n".join(done.lines), reasons)

    def translate_file(self, model, file, **options):
        done, reasons = self._run(model, "-i", file, **options)
        return Result(done.output, reasons)


class Package:
    def __init__(self, models, folder):
        self.models, self.folder, self.loaded = models, folder, {}

    def _arguments(self, model, source="en", **options):
        if model not in self.loaded:
            self.loaded[model] = import_package().Translator(self.models[model], device="cpu")
        return self.loaded[model], {"source_language": source, "target_language": "de", **options}

    def translate(self, model, text, **options):
        translator, options = self._arguments(model, **options)
        result = translator.translate(text, **options)
        return Result(result.text, [(finding.line, finding.reason) for finding in result.findings])

    def translate_file(self, model, file, **options):
        translator, options = self._arguments(model, **options)
        result = translator.translate_file(file, self.folder / "output", **options)
        assert result.contents == (self.folder / "output").read_bytes()
        return Result(result.contents, [(finding.line, finding.reason) for finding in result.findings])


class Client:
    def __init__(self, server, models):
        self.server, self.models = server, models

    def _fields(self, model, source="en", glossary=None):
        terms = {"glossary": Path(glossary).read_text()} if glossary else {}
        name = "en-de" if self.models[model] == self.models["copier"] else model
        return {"model": name, "source": source, "target": "de", **terms}

    def _reply(self, answer):
        assert answer.status == 200, answer.body
        reply = json.loads(answer.body)
        return reply, [(finding["line"], finding["reason"]) for finding in reply.get("findings", [])]

    def translate(self, model, text, **options):
        reply, reasons = self._reply(self.server.post("/translate", q=text, **self._fields(model, **options)))
        return Result(reply["translatedText"], reasons)

    def translate_file(self, model, file, **options):
        upload = form(file.name, file.read_bytes(), **self._fields(model, **options))
        reply, reasons = self._reply(self.server.send("POST", "/translate_file", *upload))
        return Result(self.server.get(urllib.parse.urlsplit(reply["translatedFileUrl"]).path).body, reasons)
