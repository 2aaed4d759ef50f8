import zipfile
from pathlib import Path

import docx
import pytest

from planroom import limits
from planroom.brief.documents import document_text, read_document
from planroom.errors import UsageError
from tests.support.documents import pdf_of, text_at

HERE = Path(__file__).parent


def write_pdf(*lines):
    Path("idea.pdf").write_bytes(pdf_of("".join(text_at(700 - 20 * n, line) for n, line in enumerate(lines))))


def fates(result):
    return [(ask["fate"], ask["text"]) for ask in result.json["asks"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("idea-gbk.txt", "一个社区菜园排班系统，包括报名、请假、提醒"),
        ("idea-cp1251.txt", "Журнал аренды лодок с бронированием и оплатой"),
        ("idea.rtf", "Build a boat hire log with bookings and deposits."),
    ],
)
def test_a_file_is_read_as_its_author_saw_it(name, text):
    assert read_document(HERE / name).strip() == text


def test_word_keeps_its_headings_lists_and_tables(server, planroom):
    document = docx.Document()
    document.add_heading("Boat hire", 0)
    document.add_paragraph("The log has:", "List Bullet")
    document.add_paragraph("deposit", "List Bullet 2")
    table = document.add_table(2, 2)
    for place, text in enumerate(["Need", "Priority", "Maps", "Later"]):
        table.cell(*divmod(place, 2)).text = text
    document.add_heading("Out of scope", 1)
    document.add_paragraph("Payments")
    document.save("Idea.DOCX")
    assert fates(planroom("brief", "--file", "Idea.DOCX", "--json")) == [
        ("wanted", "Boat hire"),
        ("wanted", "The log has: deposit"),
        ("context", "Need | Priority"),
        ("later", "Maps | Later"),
        ("excluded", "Payments"),
    ]


def test_a_pdf(server, planroom):
    write_pdf("A boat hire log.", "Out of scope", "- Payments")
    assert fates(planroom("brief", "--file", "idea.pdf", "--json")) == [
        ("wanted", "A boat hire log"),
        ("excluded", "Payments"),
    ]


def test_a_file_with_no_text_or_a_damaged_one_names_the_cause(planroom):
    write_pdf()
    Path("idea.docx").write_text("not a zip")
    Path("idea.md").write_text(" \n")
    for name, words in (("idea.pdf", "OCR"), ("idea.docx", "cannot be read as a .docx"), ("idea.md", "has no text")):
        result = planroom("plan", "--file", name)
        assert (result.code, words in result.err) == (2, True)


def test_a_file_name_is_not_taken_for_an_idea(planroom):
    Path("my brief.md").write_text("A shop")
    result = planroom("plan", "my brief.md")
    assert (result.code, "--file 'my brief.md'" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("idea.doc", rb"{\rtf1 A shop \u-10179?\u-8494?}" + b"\0", "A shop 🛒"),
        ("idea.HTM", "<p>Fines of £5</p>".encode("cp1252"), "Fines of £5"),
        ("The piped input", b"<!DOCTYPE html><p>A <b>shop", "A **shop**"),
    ],
)
def test_the_content_or_else_the_name_tells_the_kind(name, data, text):
    assert document_text(data, name) == text


def test_no_prompt_holds_a_picture_or_struck_text(server, planroom):
    text = "".join((HERE / "cases" / name).read_text() for name in ("struck.md", "inline-image.md"))
    Path("idea.md").write_text(text.replace("base64,", "base64," + "A" * limits.SMALL_FILE_BYTES))
    assert planroom("plan", "--file", "idea.md").code == 0
    prompts = " ".join(call.prompt for call in server.calls)
    assert [words for words in ("overdue loans", "base64", "image1", "by card") if words in prompts] == [
        "overdue loans"
    ]


def test_a_docx_of_a_million_paragraphs_is_refused_before_it_is_unpacked(planroom):
    with zipfile.ZipFile("idea.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("word/document.xml", b"<w:p><w:r><w:t>a</w:t></w:r></w:p>" * 1_000_000)
    result = planroom("plan", "--file", "idea.docx")
    assert (result.code, "idea.docx unpacks to more than 20 MB" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("limit", "value", "words"), [("DOCUMENT_MEMORY_BYTES", 10**7, "10 MB"), ("DOCUMENT_CPU_SECONDS", 0, "0 seconds")]
)
def test_a_conversion_is_stopped_at_its_limits(monkeypatch, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UsageError, match=f"idea.html takes more than {words}"):
        document_text(b"<p>a" * 100_000, "idea.html")


def test_a_converter_imports_nothing_from_the_working_folder():
    Path("markdownify.py").write_text("raise SystemExit(1)")
    assert document_text(b"<p>A shop", "idea.html") == "A shop"
