from __future__ import annotations

from ..generated import Database, SingleArticleResponse, User
from .articles import article_at, article_response


def get_article(db: Database, caller: User | None, slug: str) -> SingleArticleResponse:
    """Get an article. Auth not required

    Reads the ArticleRecord with that slug, and returns its slug, title, description and body. tagList is its
    ArticleTag names in position order. createdAt and updatedAt are UTC with milliseconds and Z. favoritesCount
    counts its Favorites, and favorited says whether the caller has one. author is the author's current username,
    bio and image, with following true if the caller follows them.
    A missing or bad token is ignored, and favorited and following are then false.

    The API lists 422 (Invalid): Unexpected error
    """
    return article_response(db, caller, article_at(db, slug))
