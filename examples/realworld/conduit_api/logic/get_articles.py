from __future__ import annotations

from sqlalchemy import ColumnElement, exists

from ..generated import ArticleRecord, ArticleTag, Database, Favorite, MultipleArticlesResponse, User
from .articles import page_of
from .users import username_key


def get_articles(
    db: Database,
    caller: User | None,
    tag: str | None,
    author: str | None,
    favorited: str | None,
    offset: int | None,
    limit: int,
) -> MultipleArticlesResponse:
    """Get recent articles globally

    Get most recent articles globally. Use query parameters to filter results. Auth is optional

    Reads all ArticleRecords that match every given filter: tag equals an ArticleTag name exactly, author matches
    the author's username_key, and favorited matches the username_key of a user with a Favorite of it. Tag and
    favorite filters use EXISTS. An unknown tag or username gives [] and 0, never 404.
    Orders by created_at descending, then id descending, skips offset (default 0) and takes limit (default 20).
    articlesCount is the total before paging, from the same WHERE clause and transaction, also when the offset is
    past the end.
    Each item has the stored slug, title and description, and no body. tagList is in position order. createdAt and
    updatedAt are UTC with milliseconds and Z. favoritesCount counts its Favorites, and favorited says whether the
    caller has one. author is the author's current Profile, with following for the caller. With no Authorization
    header, favorited and following are false.

    Raises Invalid: limit is below 1, offset is below 0, or either is not an integer.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    where: list[ColumnElement[bool]] = []
    if tag is not None:
        where.append(exists().where(ArticleTag.article_id == ArticleRecord.id, ArticleTag.name == tag))
    if author is not None:
        where.append(ArticleRecord.author.has(User.username_key == username_key(author)))
    if favorited is not None:
        is_theirs = Favorite.user.has(User.username_key == username_key(favorited))
        where.append(exists().where(Favorite.article_id == ArticleRecord.id, is_theirs))
    return page_of(db, caller, where, offset, limit)
