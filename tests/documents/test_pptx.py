import io

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from support.archives import SEEDS, capitals, local_name, output_of, sample_entries, select, xml_of, zipped

PARTS = zipped(sample_entries("pptx"))


@pytest.fixture(scope="module")
def deck():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text = "Our plans"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for text in ("We plant ", "trees", " as ", "the rules", " say."):
        paragraph.add_run().text = text
    paragraph.runs[1].font.bold = True
    paragraph.runs[3].hyperlink.address = "https://example.org/rules"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "A cell"
    data = CategoryChartData()
    data.categories = ["Apples"]
    data.add_series("Last year", [40])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Thank the school."
    result = io.BytesIO()
    presentation.save(result)
    return result.getvalue()


def styled_runs(data):
    slide = pptx.Presentation(io.BytesIO(data)).slides[0]
    title, body, table, chart = slide.shapes
    frames = (
        title.text_frame,
        body.text_frame,
        table.table.cell(0, 0).text_frame,
        slide.notes_slide.notes_text_frame,
    )
    runs = [run for frame in frames for paragraph in frame.paragraphs for run in paragraph.runs]
    plot = chart.chart.plots[0]
    labels = [(label, None, None) for label in (plot.series[0].name, *plot.categories)]
    return [(run.text, run.font.bold, run.hyperlink.address) for run in runs] + labels


def test_reads_what_is_seen_in_the_presentations_order(passages):
    expected = ["Words are «bold» here.", "On every slide", "Slide ‹2› is last", "Second line", "A step"]
    assert passages("a.pptx", PARTS) == expected


def test_leaves_out_the_prompts_of_layouts(passages, deck):
    expected = [
        "Our plans",
        "We plant «trees» as «the rules» say.",
        "A cell",
        "Last year",
        "Apples",
        "Thank the school.",
    ]
    assert passages("a.pptx", deck) == expected


def test_copies_and_capitals_keep_the_styles(rewrite, deck):
    assert output_of(rewrite("a.pptx", deck, "copy", target="")) == deck
    assert styled_runs(output_of(rewrite("a.pptx", deck, "copy"))) == styled_runs(deck)
    expected = [(capitals(text), *style) for text, *style in styled_runs(deck)]
    assert styled_runs(output_of(rewrite("a.pptx", deck))) == expected


def test_sets_the_proofing_language(rewrite):
    slide = xml_of(output_of(rewrite("a.pptx", PARTS, "copy", target="de-CH")), "ppt/slides/slide2.xml")
    assert select(slide, "//a:rPr/@lang | //@err") == ["de-CH"] * 6


@pytest.mark.parametrize("seed", SEEDS)
def test_any_translation_keeps_the_marks(rewrite, deck, seed):
    styles = {(bold, address) for _, bold, address in styled_runs(output_of(rewrite("a.pptx", deck, seed)))}
    assert styles == {(None, None), (True, None), (None, "https://example.org/rules")}
    slide = xml_of(output_of(rewrite("a.pptx", PARTS, seed)), "ppt/slides/slide1.xml")
    assert [local_name(node) for node in select(slide, "//a:p/*[not(self::a:r)]")] == [
        "fld",
        "br",
        "endParaRPr",
    ]
    assert all([local_name(node) for node in run] == ["rPr", "t"] for run in select(slide, "//a:r"))
