from __future__ import annotations

from ..generated import CommentRecord, Database, Forbidden, NotFound, User


def delete_article_comment(db: Database, caller: User, slug: str, id: int) -> None:
    """Delete a comment for an article. Auth is required

    Only the comment's author may delete it. Checks run in the order 401, 404, 403. Deletes the CommentRecord and
    answers 204.

    Raises NotFound: the article has no such comment.
    Raises Forbidden: the caller did not write it, even if they wrote the article.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    record = db.get(CommentRecord, id)
    if record is None or record.article.slug != slug:
        raise NotFound("comment not found")
    if record.author_id != caller.id:
        raise Forbidden("only its author can delete a comment")
    db.delete(record)
