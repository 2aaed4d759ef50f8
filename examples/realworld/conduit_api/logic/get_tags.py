from __future__ import annotations

from sqlalchemy import select

from ..generated import ArticleTag, Database, TagsResponse, User


def get_tags(db: Database, caller: User | None) -> TagsResponse:
    """Get tags. Auth not required

    Returns the distinct ArticleTag names of existing articles, alphabetically and unpaged, or [] if there are none.
    Names that differ in case are distinct. A tag vanishes with its last article. Ignores any Authorization header.
    Like every JSON answer, it has Content-Type: application/json; charset=utf-8.

    The API lists 422 (Invalid): Unexpected error
    """
    names = db.scalars(select(ArticleTag.name).distinct()).all()
    return TagsResponse(tags=sorted(names, key=lambda name: (name.casefold(), name)))
