from __future__ import annotations

from ..generated import Database, Favorite, SingleArticleResponse, User
from .articles import article_at, article_response


def delete_article_favorite(db: Database, caller: User, slug: str) -> SingleArticleResponse:
    """Unfavorite an article. Auth is required

    Deletes the caller's Favorite of the article, if there is one. Takes no body, and updated_at stays. Returns 200
    with the Article as in get_article, with favorited false and the current favoritesCount, also when it was not
    favorited.

    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    record = article_at(db, slug)
    db.query(Favorite).filter_by(user_id=caller.id, article_id=record.id).delete()
    return article_response(db, caller, record)
