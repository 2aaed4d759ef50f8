from __future__ import annotations

from ..generated import Database, Favorite, SingleArticleResponse, User
from .articles import article_at, article_response


def create_article_favorite(db: Database, caller: User, slug: str) -> SingleArticleResponse:
    """Favorite an article. Auth is required

    Inserts a Favorite for the caller and the article, unless it exists. Takes no body. Users may favorite their own
    articles, and updated_at stays. Returns 200 with the Article as in get_article, with favorited true and the
    current favoritesCount, also when repeated.

    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    record = article_at(db, slug)
    if db.query(Favorite).filter_by(user_id=caller.id, article_id=record.id).first() is None:
        db.add(Favorite(user_id=caller.id, article_id=record.id))
    return article_response(db, caller, record)
