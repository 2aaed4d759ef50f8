"""Small PDFs, from the operators that draw their pages."""

import io

import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def text_at(height, text, left=72, size=10):
    return f"BT /F {size} Tf {left} {height} Td ({text}) Tj ET "


def pdf_of(*pages):
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = DictionaryObject(
        {NameObject("/F"): DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})}
    )
    for operators in pages:
        page, content = writer.add_blank_page(612, 792), DecodedStreamObject()
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content.set_data(operators.encode())
        page.replace_contents(content.flate_encode())
    writer.write(data := io.BytesIO())
    return data.getvalue()
