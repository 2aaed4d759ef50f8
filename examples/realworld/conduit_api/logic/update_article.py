from __future__ import annotations

from ..generated import Database, SingleArticleResponse, UpdateArticle, User
from .articles import article_at, article_response, free_slug
from .users import require_text


def update_article(db: Database, caller: User, slug: str, article: UpdateArticle) -> SingleArticleResponse:
    """Update an article. Auth is required

    Its body: Article to update

    Only the author may update; checks run in the order 401, 404, 403. Changes only the given fields out of title,
    description and body, and ignores others, including tagList.
    Only a changed title regenerates the slug, as in create_article, with the article's own slug counting as free; a
    replaced slug then gives 404. Comments, tags, favorites and created_at stay. updated_at moves only if a value
    changes, and an empty article object returns the article unchanged.
    Returns the updated Article as in get_article.

    Raises Invalid: a given title, description or body is null or blank.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    require_text(**vars(article))
    record = article_at(db, slug)
    if article.title is not None and article.title != record.title:
        record.slug = free_slug(db, article.title, own=record.slug)
    for name, value in vars(article).items():
        if value is not None:
            setattr(record, name, value)
    db.flush()
    return article_response(db, caller, record)
