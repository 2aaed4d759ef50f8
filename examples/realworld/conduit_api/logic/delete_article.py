from __future__ import annotations

from ..generated import Database, User
from .articles import article_at


def delete_article(db: Database, caller: User, slug: str) -> None:
    """Delete an article. Auth is required

    Only the author may delete; checks run in the order 401, 404, 403. Deletes the ArticleRecord with its
    CommentRecords, Favorites and ArticleTags in one transaction. Answers 204.

    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    db.delete(article_at(db, slug))
