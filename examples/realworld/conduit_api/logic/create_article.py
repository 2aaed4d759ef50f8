from __future__ import annotations

from datetime import UTC, datetime

from ..generated import ArticleRecord, ArticleTag, Database, NewArticle, SingleArticleResponse, User
from .articles import article_response, free_slug
from .users import require_text


def create_article(db: Database, caller: User, article: NewArticle) -> SingleArticleResponse:
    """Create an article. Auth is required

    Its body: Article to create

    Inserts an ArticleRecord with the caller as author and created_at equal to updated_at, and its ArticleTags.
    The slug is the lowercased title with each run of non-alphanumerics turned into one hyphen and the ends trimmed,
    or 'article' if nothing is left. If it is taken or is 'feed', append the first free -2, -3 and so on, so a
    repeated title is never refused.
    Tags are trimmed, blanks and duplicates are dropped, and case and submitted order are kept. An omitted tagList
    is [].
    Returns 201 with the Article as in get_article, with favorited false, favoritesCount 0 and author.following
    false.

    Raises Invalid: title, description or body is missing, null or blank; tagList is null or is not a list of
    strings.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    texts = {"title": article.title, "description": article.description, "body": article.body}
    require_text(**texts)
    slug, moment = free_slug(db, article.title), datetime.now(UTC)
    record = ArticleRecord(author_id=caller.id, slug=slug, created_at=moment, updated_at=moment, **texts)
    db.add(record)
    db.flush()
    tags = dict.fromkeys(tag.strip() for tag in article.tagList or [] if tag.strip())
    db.add_all(ArticleTag(article_id=record.id, name=tag, position=position) for position, tag in enumerate(tags))
    return article_response(db, caller, record)
