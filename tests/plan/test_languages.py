import pytest

from planroom.plan.language import language_of


@pytest.mark.parametrize(
    ("idea", "language"),
    [
        ("Una aplicación de recetas con búsqueda, favoritos y listas de la compra, sin anuncios", "Spanish"),
        ("Eine App für den Verein mit Kalender und Kasse, keine Werbung", "German"),
        ("一个记账应用，可以导出报表。不需要登录", "Chinese"),
    ],
)
def test_an_ideas_language(idea, language):
    assert language_of(idea) == language
