from pathlib import Path

import docx
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from planroom.brief.documents import read_document

HERE = Path(__file__).parent


def write_pdf(*lines):
    writer = pypdf.PdfWriter()
    page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    content.set_data(f"BT /F 12 Tf 50 700 Td {' 0 -20 Td '.join(f'({line}) Tj' for line in lines)} ET".encode())
    page.replace_contents(content)
    writer.write("idea.pdf")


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
