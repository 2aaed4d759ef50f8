from __future__ import annotations

from ..generated import CommentRecord, Database, MultipleCommentsResponse, User
from .articles import article_at, comment_of
from .users import followed_by


def get_article_comments(db: Database, caller: User | None, slug: str) -> MultipleCommentsResponse:
    """Get comments for an article

    Get the comments for an article. Auth is optional

    Returns all of the article's CommentRecords, unpaged, by created_at and then id ascending, or [] if there are
    none. Each has its id, body, createdAt and updatedAt (UTC with milliseconds and Z), and its author's current
    Profile. following says whether the caller follows that author, and is false with no Authorization header.

    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    own = db.query(CommentRecord).filter_by(article_id=article_at(db, slug).id)
    records, followed = own.order_by(CommentRecord.created_at, CommentRecord.id).all(), followed_by(db, caller)
    return MultipleCommentsResponse([comment_of(record, following=record.author_id in followed) for record in records])
