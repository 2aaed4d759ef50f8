"""Each kind of document, converted in this process. test_documents.py runs them as a user does."""

import io
from pathlib import Path

import docx
import pypdf
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf.annotations import Highlight
from pypdf.generic import ArrayObject, FloatObject, NameObject

from planroom.brief.formats import docx as word
from planroom.brief.formats import html, pdf, rtf
from planroom.brief.pieces import split_brief
from planroom.errors import UsageError
from tests.support.documents import pdf_of, text_at

CASES = Path(__file__).parent / "cases"


def fates(text):
    return [(piece.fate, piece.text) for piece in split_brief(text)]


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def run(text, marks=""):
    return f'<w:r><w:rPr>{marks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def control(content, properties=""):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def test_words_struck_text_is_gone():
    assert fates(word.to_markdown((CASES / "struck.docx").read_bytes())) == [
        ("wanted", "Members can borrow a tool for a week"),
        ("wanted", "A member can hold at most 3 tools"),
    ]


def test_a_nested_table_is_kept_and_a_merged_row_is_a_heading():
    assert fates(word.to_markdown((CASES / "tables.docx").read_bytes()))[1:] == [
        ("wanted", "R1 | Members can borrow a tool | Must"),
        ("wanted", "R2 | Staff can manage loans; Staff can extend a loan by seven days | Must"),
        ("excluded", "R3 | Members can pay a fine by card"),
    ]


@pytest.mark.parametrize(
    "middle",
    [
        f"<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run(3)}</w:ins>",
        f"<w:moveFrom>{run(5)}</w:moveFrom><w:moveTo>{run(3)}</w:moveTo>",
        control(run(3)),
        control(run("Click here"), "<w:showingPlcHdr/>") + run(3),
        run(5, "<w:dstrike/>") + run(3, '<w:strike w:val="0"/>'),
        run(5, "<w:vanish/>") + run(3),
        run(5, '<w:rStyle w:val="Gone"/>') + run(3, '<w:rStyle w:val="Gone"/><w:strike w:val="false"/>'),
    ],
    ids=["tracked", "moved", "control", "empty control", "double strike", "hidden", "style"],
)
def test_word_is_read_with_its_changes_accepted(middle):
    document = docx.Document()
    document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.strike = True
    content = control(f"<w:p>{run('Hold ')}{middle}{run(' tools')}</w:p>")
    document.element.body.insert(0, parse_xml(content.replace("<w:sdt>", f"<w:sdt {nsdecls('w')}>", 1)))
    assert word.to_markdown(saved(document)) == "Hold 3 tools"


def test_words_text_is_not_taken_for_markup_and_its_pictures_are_left_out():
    document = docx.Document()
    document.add_paragraph("<script> tags cost 2*3*4")
    document.add_picture(str(Path(__file__).parents[2] / "docs/plan.png"))
    assert fates(word.to_markdown(saved(document))) == [("wanted", "<script> tags cost 2*3*4")]


def test_a_page_is_read_as_a_browser_shows_it():
    page = b"""<!doctype html><title>Wiki</title><style>.c1{color:red;text-decoration:line-through}
    .c2{font-weight:700} @media print{.a{color:red} .c3{display:none}}</style><script>track()</script>
    <nav><a href=/>Home</a></nav><!-- to do --><h1>Tool library</h1>
    <ul><li class=c3>Hold <del>5</del>3
    tools &amp; bits<li><span class=c1>Pay by card</span><li style="text-decoration: line-through">Pay in cash
    <li>See loans<img src="data:image/png;base64,AAAA"></ul><p hidden>Draft
    <p><span class=c2>Out of scope</span><ul><li>Maps</ul>"""
    assert fates(html.to_markdown(page)) == [
        ("wanted", "Tool library"),
        ("wanted", "Hold 3 tools & bits"),
        ("wanted", "See loans"),
        ("excluded", "Maps"),
    ]


def test_a_cell_that_is_merged_downwards_counts_in_each_row():
    page = b"""<table><tr><td colspan=2>Features<tr><th>Priority<th>Need<tr><td>Must<td>Loans
    <tr><td rowspan=2>Won't<td>Maps<tr><td>Fines<tr><td colspan=2>Not for launch<tr><td><td>Chat</table><p>Be quick"""
    assert [(piece.fate, piece.text, piece.headings) for piece in split_brief(html.to_markdown(page))] == [
        ("context", "Priority | Need", ()),
        ("wanted", "Must | Loans", ()),
        ("excluded", "Won't | Maps", ()),
        ("excluded", "Won't | Fines", ()),
        ("wanted", "Chat", ("Not for launch",)),
        ("wanted", "Be quick", ()),
    ]


def test_a_table_that_only_frames_text_keeps_it_wanted():
    page = b"<table><tr><td><p>A shop.<h2>Later</h2><ul><li>Maps</ul></table>"
    assert fates(html.to_markdown(page)) == [("wanted", "A shop"), ("later", "Maps")]


@pytest.mark.parametrize(
    "body",
    [
        rb"Hold 3 caf\'e9s\par}" + b"\r\n\0",
        rb"Hold \strike 5\strike0 3 caf\'e9s}",
        rb"Hold {\striked1 \'e9\u8364?{\b 5}}3 caf\u233?s}",
        rb"Hold {\deleted 5}{\revised 3} \v x\plain caf\'e9s}",
        rb"Hold 3{\pict\bin4 " + b"\0}\xff{" + rb"} caf\'e9s}",
    ],
)
def test_rtf_is_read_as_it_is_shown(body):
    assert rtf.to_markdown(rb"{\rtf1\ansi " + body).strip() == "Hold 3 cafés"


def test_a_pdfs_sentences_run_on_over_its_headers_and_page_numbers():
    assert [text for _, text in fates(pdf.to_markdown((CASES / "pages.pdf").read_bytes()))] == [
        "Members can borrow a tool for a week and can cancel a reservation at any time before the day of collection",
        "Staff can list all the loans that are overdue, and members must not see that list",
        "Members can return a tool at the desk",
    ]


@pytest.mark.parametrize("footer", ["{}", "- {} -", "Seite {} von 9", "Acme draft 2031 | {}", "Do not share."])
def test_no_kind_of_footer_is_read(footer):
    pages = [text_at(700, f"Show list {n * n}.") + text_at(80, footer.format(n)) for n in (1, 2, 3)]
    assert pdf.to_markdown(pdf_of(*pages)) == "Show list 1.\n\nShow list 4.\n\nShow list 9."


def test_one_page_loses_its_header_and_keeps_text_near_its_edge():
    page = text_at(760, "Acme draft") + text_at(700, "A shop.") + text_at(40, "Be quick.")
    assert pdf.to_markdown(pdf_of(page)) == "A shop.\n\nBe quick."


def test_a_first_line_is_no_header_where_all_margins_are_narrow():
    page = text_at(755, "A shop for tea", left=28) + text_at(710, "Be quick.", left=28)
    assert pdf.to_markdown(pdf_of(page)) == "A shop for tea\n\nBe quick."


def test_a_pdfs_type_and_indents_give_its_headings_and_lists():
    page = text_at(700, "Not for launch", size=16) + text_at(680, "- Paying a fine at the desk or by card")
    page += text_at(666, "- Refunds", left=100) + "BT /F 60 Tf .7 .7 -.7 .7 200 200 Tm (DRAFT) Tj ET"
    expected = "# Not for launch\n\n- Paying a fine at the desk or by card\n\n    - Refunds"
    assert pdf.to_markdown(pdf_of(page)) == expected


def test_a_page_on_its_side_is_read():
    assert pdf.to_markdown(pdf_of("0 1 -1 0 600 0 cm " + text_at(300, "A shop."))) == "A shop."


def test_a_pdfs_struck_text_is_gone_and_its_underlined_text_is_not():
    page = text_at(700, "Hold 53 tools.") + "95.5 703 m 101 703 l S 72 698.5 60 .5 re f " + text_at(680, "Pay fines.")
    writer = pypdf.PdfWriter(io.BytesIO(pdf_of(page)))
    corners = ArrayObject(map(FloatObject, (70, 689, 130, 689, 70, 678, 130, 678)))
    strike = Highlight(rect=(70, 678, 130, 689), quad_points=corners)
    strike[NameObject("/Subtype")] = NameObject("/StrikeOut")
    writer.add_annotation(0, strike)
    writer.write(data := io.BytesIO())
    assert pdf.to_markdown(data.getvalue()) == "Hold 3 tools."


def test_a_password_is_named_as_the_cause():
    writer = pypdf.PdfWriter(io.BytesIO(pdf_of(text_at(700, "A shop."))))
    writer.encrypt("word")
    writer.write(data := io.BytesIO())
    with pytest.raises(UsageError, match="has a password"):
        pdf.to_markdown(data.getvalue())
    with pytest.raises(UsageError, match="has a password"):
        word.to_markdown(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
