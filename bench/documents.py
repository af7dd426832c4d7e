"""Writes sentences as a document, with a word of each in bold where the format has that."""

import html
import json
import zipfile
from collections.abc import Callable
from pathlib import Path

OFFICE = "http://schemas.openxmlformats.org"


def _bold(sentence: str, before: str, after: str) -> str:
    first, second, rest = html.escape(sentence, quote=False).split(" ", 2)
    return f"{first} {before}{second}{after} {rest}"


def _page(sentences: list[str]) -> str:
    return "".join(f"<p>{_bold(sentence, '<b>', '</b>')}</p>\n" for sentence in sentences)


def _markdown(sentences: list[str]) -> str:
    return "".join(_bold(sentence, "**", "**") + "\n\n" for sentence in sentences)


def _subtitles(sentences: list[str]) -> str:
    def stamp(second: int) -> str:
        return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02},000"

    return "".join(
        f"{i + 1}\n{stamp(3 * i)} --> {stamp(3 * i + 2)}\n{sentence}\n\n"
        for i, sentence in enumerate(sentences)
    )


def _catalogue(sentences: list[str]) -> str:
    return "".join(
        f'msgctxt "{i}"\nmsgid {json.dumps(sentence, ensure_ascii=False)}\nmsgstr ""\n\n'
        for i, sentence in enumerate(sentences)
    )


def _word(sentences: list[str]) -> dict[str, str]:
    plain, bold = (f'<w:r>{style}<w:t xml:space="preserve">' for style in ("", "<w:rPr><w:b/></w:rPr>"))
    end = "</w:t></w:r>"
    body = "".join(f"<w:p>{plain}{_bold(line, end + bold, end + plain)}{end}</w:p>" for line in sentences)
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    return {
        "[Content_Types].xml": f'<Types xmlns="{OFFICE}/package/2006/content-types">'
        f'<Override PartName="/word/document.xml" ContentType="{kind}"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{OFFICE}/package/2006/relationships"><Relationship Id="a" '
        f'Type="{OFFICE}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
        "</Relationships>",
        "word/document.xml": f'<w:document xmlns:w="{OFFICE}/wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>",
    }


WRITERS: dict[str, Callable[[list[str]], str | dict[str, str]]] = {
    ".html": _page,
    ".md": _markdown,
    ".srt": _subtitles,
    ".po": _catalogue,
    ".docx": _word,
}


def write(path: Path, sentences: list[str]) -> None:
    contents = WRITERS[path.suffix](sentences)
    if isinstance(contents, str):
        path.write_text(contents)
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in contents.items():
            archive.writestr(name, text)
