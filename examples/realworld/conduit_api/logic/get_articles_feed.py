from __future__ import annotations

from sqlalchemy import select

from ..generated import ArticleRecord, Database, Follow, MultipleArticlesResponse, User
from .articles import page_of


def get_articles_feed(db: Database, caller: User, offset: int | None, limit: int) -> MultipleArticlesResponse:
    """Get recent articles from users you follow

    Get most recent articles from users you follow. Use query parameters to limit. Auth is required

    Reads the ArticleRecords whose author the caller follows now, including those written before the follow. Orders
    them by created_at descending, then id descending, skips offset (default 0) and takes limit (default 20).
    articlesCount is the total before paging.
    Each item is made as in get_articles, with no body, and author.following is true. Following nobody gives [] and
    0; an offset past the end gives [] with the true count.

    Raises Invalid: limit is below 1, offset is below 0, or either is not an integer.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    followed = select(Follow.followed_id).where(Follow.follower_id == caller.id)
    return page_of(db, caller, [ArticleRecord.author_id.in_(followed)], offset, limit)
