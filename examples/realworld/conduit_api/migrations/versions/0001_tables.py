"""Makes the tables. It is yours to change until a database has had it."""

import sqlalchemy as sa
from alembic import op

from conduit_api.generated.runtime import columns
from conduit_api.generated.runtime.altering import sql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("username_key", sa.Text(), nullable=False),
        sa.Column("bio", sa.Text(), nullable=False),
        sa.Column("image", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.CheckConstraint(sql('length("username") >= 1'), name="users_username_d92e3820"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "follows",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("follower_id", columns.Integer, nullable=False),
        sa.Column("followed_id", columns.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["follower_id"], ["users.id"], name="follows_follower_id_key_7e6fed39", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["followed_id"], ["users.id"], name="follows_followed_id_key_5dab2f96", ondelete="CASCADE"
        ),
        sa.CheckConstraint(sql('"follower_id" <> "followed_id"'), name="follows_check_85553b12"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "article_records",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("author_id", columns.Integer, nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("created_at", columns.Moment(), nullable=False),
        sa.Column("updated_at", columns.Moment(), nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name="article_records_author_id_key_8de790f7"),
        sa.CheckConstraint(sql('length("slug") >= 1'), name="article_records_slug_05405273"),
        sa.CheckConstraint(sql('length("title") >= 1'), name="article_records_title_ab35122c"),
        sa.CheckConstraint(sql('length("description") >= 1'), name="article_records_description_46d1b494"),
        sa.CheckConstraint(sql('length("body") >= 1'), name="article_records_body_4319b987"),
        sa.CheckConstraint(sql("\"slug\" <> 'feed'"), name="article_records_check_5b024285"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "article_tags",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("article_id", columns.Integer, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("position", columns.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["article_id"], ["article_records.id"], name="article_tags_article_id_key_f1f431ee", ondelete="CASCADE"
        ),
        sa.CheckConstraint(sql('length("name") >= 1'), name="article_tags_name_2c7ab945"),
        sa.CheckConstraint(sql('"position" >= 0'), name="article_tags_position_0466b4f3"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "favorites",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("user_id", columns.Integer, nullable=False),
        sa.Column("article_id", columns.Integer, nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="favorites_user_id_key_3ad16652", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["article_id"], ["article_records.id"], name="favorites_article_id_key_6b6d8416", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "comment_records",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("article_id", columns.Integer, nullable=False),
        sa.Column("author_id", columns.Integer, nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("created_at", columns.Moment(), nullable=False),
        sa.Column("updated_at", columns.Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["article_id"], ["article_records.id"], name="comment_records_article_id_key_4b7e6fa6", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name="comment_records_author_id_key_85233daa"),
        sa.CheckConstraint(sql('length("body") >= 1'), name="comment_records_body_eb341cee"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sessions",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("user_id", columns.Integer, nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("expires_at", columns.Moment(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="sessions_user_id_key_fbd249ff", ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "_failed_logins",
        sa.Column("id", columns.Integer, primary_key=True),
        sa.Column("name_hash", sa.Text(), nullable=False),
        sa.Column("at", columns.Moment(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("users_email_unique_767da886", "users", [sql('lower("email")')], unique=True)
    op.create_index("users_username_unique_7c384c14", "users", ["username"], unique=True)
    op.create_index("users_username_key_unique_6110ad66", "users", ["username_key"], unique=True)
    op.create_index(
        "follows_follower_id_followed_id_unique_24590656", "follows", ["follower_id", "followed_id"], unique=True
    )
    op.create_index("follows_by_follower_id_7551e2cb", "follows", [sql('"follower_id"'), sql('"id" DESC')])
    op.create_index("follows_by_followed_id_4627d20f", "follows", [sql('"followed_id"'), sql('"id" DESC')])
    op.create_index("article_records_slug_unique_63c3d964", "article_records", ["slug"], unique=True)
    op.create_index("article_records_by_author_id_9e78520a", "article_records", [sql('"author_id"'), sql('"id" DESC')])
    op.create_index("article_tags_article_id_name_unique_901c006a", "article_tags", ["article_id", "name"], unique=True)
    op.create_index("article_tags_by_article_id_8d47993d", "article_tags", [sql('"article_id"'), sql('"id" DESC')])
    op.create_index("favorites_user_id_article_id_unique_fd485b61", "favorites", ["user_id", "article_id"], unique=True)
    op.create_index("favorites_by_user_id_28344f2d", "favorites", [sql('"user_id"'), sql('"id" DESC')])
    op.create_index("favorites_by_article_id_84a63388", "favorites", [sql('"article_id"'), sql('"id" DESC')])
    op.create_index(
        "comment_records_by_article_id_291c84c1", "comment_records", [sql('"article_id"'), sql('"id" DESC')]
    )
    op.create_index("comment_records_by_author_id_9424e8e1", "comment_records", [sql('"author_id"'), sql('"id" DESC')])
    op.create_index("sessions_token_hash_unique_ddc4d770", "sessions", ["token_hash"], unique=True)
    op.create_index("sessions_by_user_id_c767947f", "sessions", [sql('"user_id"'), sql('"id" DESC')])
    op.create_index("_failed_logins_by_name_hash_00d73201", "_failed_logins", ["name_hash"])
    op.create_index("_failed_logins_by_at_e2e5ea5e", "_failed_logins", ["at"])
