"""What the routes about articles share."""

import re

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import joinedload

from ..generated import (
    Article,
    ArticleRecord,
    ArticleTag,
    Comment,
    CommentRecord,
    Database,
    Favorite,
    MultipleArticlesResponse,
    MultipleArticlesResponseArticle,
    SingleArticleResponse,
    User,
)
from .users import followed_by, profile_of


def article_at(db: Database, slug: str) -> ArticleRecord:
    """Generated code has checked that it exists."""
    return db.query(ArticleRecord).filter_by(slug=slug).one()


def free_slug(db: Database, title: str, own: str = "") -> str:
    base = re.sub(r"[\W_]+", "-", title.lower()).strip("-") or "article"
    similar = select(ArticleRecord.slug).where(ArticleRecord.slug.startswith(base, autoescape=True))
    taken = {"feed", *db.scalars(similar)} - {own}
    slug, number = base, 1
    while slug in taken:
        number += 1
        slug = f"{base}-{number}"
    return slug


def _listed(
    db: Database, caller: User | None, record: ArticleRecord, followed: set[int]
) -> MultipleArticlesResponseArticle:
    tags = select(ArticleTag.name).where(ArticleTag.article_id == record.id).order_by(ArticleTag.position)
    favorites = db.query(Favorite).filter_by(article_id=record.id)
    return MultipleArticlesResponseArticle(
        slug=record.slug,
        title=record.title,
        description=record.description,
        tagList=list(db.scalars(tags)),
        createdAt=record.created_at,
        updatedAt=record.updated_at,
        favorited=caller is not None and favorites.filter_by(user_id=caller.id).first() is not None,
        favoritesCount=favorites.count(),
        author=profile_of(record.author, following=record.author_id in followed),
    )


def article_response(db: Database, caller: User | None, record: ArticleRecord) -> SingleArticleResponse:
    listed = _listed(db, caller, record, followed_by(db, caller))
    return SingleArticleResponse(Article(**vars(listed), body=record.body))


def page_of(
    db: Database, caller: User | None, where: list[ColumnElement[bool]], offset: int | None, limit: int
) -> MultipleArticlesResponse:
    total = db.scalar(select(func.count()).select_from(ArticleRecord).where(*where)) or 0
    newest_first = ArticleRecord.created_at.desc(), ArticleRecord.id.desc()
    query = select(ArticleRecord).options(joinedload(ArticleRecord.author)).where(*where).order_by(*newest_first)
    records, followed = db.scalars(query.offset(offset).limit(limit)).all(), followed_by(db, caller)
    return MultipleArticlesResponse([_listed(db, caller, record, followed) for record in records], articlesCount=total)


def comment_of(record: CommentRecord, *, following: bool) -> Comment:
    return Comment(
        id=record.id,
        createdAt=record.created_at,
        updatedAt=record.updated_at,
        body=record.body,
        author=profile_of(record.author, following=following),
    )
