from __future__ import annotations

from datetime import UTC, datetime

from ..generated import CommentRecord, Database, NewComment, SingleCommentResponse, User
from .articles import article_at, comment_of
from .users import require_text


def create_article_comment(db: Database, caller: User, slug: str, comment: NewComment) -> SingleCommentResponse:
    """Create a comment for an article. Auth is required

    Its body: Comment you want to create

    Any signed-in user may comment. Inserts a CommentRecord on the article, with the caller as author, an id that is
    never reused, and created_at equal to updated_at. The article's updated_at stays. Returns 200 with the Comment
    as in get_article_comments, with author.following false.

    Raises Invalid: body is missing, null or blank.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    require_text(body=comment.body)
    article, moment = article_at(db, slug), datetime.now(UTC)
    record = CommentRecord(
        article_id=article.id, author_id=caller.id, body=comment.body, created_at=moment, updated_at=moment
    )
    db.add(record)
    db.flush()
    return SingleCommentResponse(comment_of(record, following=False))
