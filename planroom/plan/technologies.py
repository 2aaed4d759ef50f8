"""The languages and technologies that code can recognise by name."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Language:
    extensions: tuple[str, ...]
    manifest: str


LANGUAGES = {
    "Python": Language(("py",), "pyproject.toml"),
    "JavaScript": Language(("js", "jsx", "mjs", "cjs"), "package.json"),
    "TypeScript": Language(("ts", "tsx"), "package.json"),
    "Go": Language(("go",), "go.mod"),
    "Rust": Language(("rs",), "Cargo.toml"),
    "Java": Language(("java",), "pom.xml"),
    "Kotlin": Language(("kt", "kts"), "build.gradle.kts"),
    "C#": Language(("cs",), "App.csproj"),
    "Ruby": Language(("rb",), "Gemfile"),
    "PHP": Language(("php",), "composer.json"),
    "Swift": Language(("swift",), "Package.swift"),
    "Dart": Language(("dart",), "pubspec.yaml"),
    "Elixir": Language(("ex", "exs"), "mix.exs"),
    "Scala": Language(("scala",), "build.sbt"),
    "Haskell": Language(("hs",), "package.yaml"),
    "Lua": Language(("lua",), "README.md"),
    "Bash": Language(("sh",), "README.md"),
    "C++": Language(("cpp", "hpp", "cc", "h"), "CMakeLists.txt"),
    "C": Language(("c", "h"), "Makefile"),
}


@dataclass(frozen=True)
class Known:
    name: str
    category: str  # two technologies of one category are alternatives
    language: str = ""


def _group(category: str, names: str, language: str = "") -> list[Known]:
    return [Known(name, category, language) for name in names.split(", ")]


KNOWN = [
    *(Known(name, "language", name) for name in LANGUAGES),
    *_group("server", "FastAPI, Flask, Django", "Python"),
    *_group("server", "Express, Fastify, NestJS, Koa", "JavaScript"),
    *_group("server", "Gin", "Go"),
    *_group("server", "Axum, Actix", "Rust"),
    *_group("server", "Spring Boot", "Java"),
    *_group("server", "Rails", "Ruby"),
    *_group("server", "Laravel, Symfony", "PHP"),
    *_group("server", "ASP.NET", "C#"),
    *_group("server", "Phoenix", "Elixir"),
    *_group("runtime", "Node.js, Deno", "JavaScript"),
    *_group("front end", "React, Vue, Svelte, Angular, Next.js, htmx, Electron, Tauri"),
    *_group("toolkit", "Tkinter, PyQt, Pygame, Streamlit", "Python"),
    *_group("toolkit", "Flutter", "Dart"),
    *_group("toolkit", "SwiftUI", "Swift"),
    *_group("database", "PostgreSQL, MySQL, MariaDB, SQLite, MongoDB, DynamoDB, DuckDB, Firebase, Supabase"),
    *_group("cache", "Redis, Memcached"),
    *_group("queue", "Kafka, RabbitMQ"),
    *_group("cloud", "AWS, Azure, GCP, Heroku"),
    *_group("", "SQLAlchemy, Celery, pandas, NumPy, pytest, Pydantic", "Python"),
    *_group("", "Jest, Mocha, Vitest, Sequelize, Mongoose, Prisma", "JavaScript"),
    *_group("", "JUnit", "Java"),
    *_group("", "Docker, Kubernetes, GraphQL, gRPC, Elasticsearch, Tailwind, Bootstrap, Stripe, JWT, OAuth, Nginx"),
]
_SPELLINGS = {
    "PostgreSQL": "(?i:postgres(?:ql)?)",
    "MongoDB": "(?i:mongo(?:db)?)",
    "SQLite": "(?i:sqlite3?)",
    "Python": "(?i:python3?)",
    "Node.js": r"(?i:node\.?js)|Node",
    "Express": r"(?i:express\.?js)|Express",
    "Go": "(?i:go(?:lang)?)",
    "C": "C",
    "React": r"(?i:react(?:\.?js)?)",
}
_ALSO_ORDINARY_WORDS = {"Swift", "Dart", "Gin", "Rails", "Phoenix", "Electron", "Mocha", "Jest", "Stripe", "Celery"}
_BY_NAME = {known.name: known for known in KNOWN}


@lru_cache(maxsize=256)
def name_pattern(name: str) -> re.Pattern[str]:
    plain = re.escape(name) if name in _ALSO_ORDINARY_WORDS else f"(?i:{re.escape(name)})"
    return re.compile(rf"(?<![A-Za-z0-9.])(?:{_SPELLINGS.get(name, plain)})(?![A-Za-z0-9+#])")


@lru_cache(maxsize=4096)
def named_in(text: str) -> tuple[Known, ...]:
    """The known names in a text, in order. Whether one is meant as a technology is for a model to say."""
    if alone := next((known for known in KNOWN if known.name.lower() == text.lower()), None):
        return (alone,)
    places = [(found.start(), known.name) for known in KNOWN if (found := name_pattern(known.name).search(text))]
    return tuple(_BY_NAME[name] for _, name in sorted(places))


def is_only_known_names(text: str) -> bool:
    """True of "PostgreSQL 16", and not of "Flask-Anything"."""
    rest = text
    for known in named_in(text):
        rest = re.sub(re.escape(known.name), "", name_pattern(known.name).sub("", rest), flags=re.IGNORECASE)
    return rest != text and not any(map(str.isalpha, rest))


def names(text: str, technology: str) -> bool:
    """Any spelling of a known name will do, but "Python" does not name the package "python-telegram-bot"."""
    is_package = "-" in technology and " " not in technology and not is_only_known_names(technology)
    known = () if is_package else named_in(technology)
    return bool(name_pattern(known[0].name if known else technology).search(text))


def family(language: str) -> str:
    return {"TypeScript": "JavaScript", "Kotlin": "Java", "Scala": "Java", "C++": "C"}.get(language, language)


def language_of_path(path: str) -> str:
    extension = PurePosixPath(path).suffix[1:].lower()
    return next((name for name, language in LANGUAGES.items() if extension in language.extensions), "")
