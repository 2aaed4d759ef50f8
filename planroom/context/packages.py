"""The project's packages, each with its languages and what it depends on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from posixpath import basename, dirname

from planroom.context.formats import format_of
from planroom.context.hiding.words import looks_random
from planroom.context.manifests import dependencies_in, is_manifest
from planroom.context.notebooks import is_notebook
from planroom.context.project import Project
from planroom.context.skipped import Reason
from planroom.plan.items import Codebase, Package
from planroom.plan.technologies import KNOWN, LANGUAGES

_BY_EXTENSION = {each: name for name, language in LANGUAGES.items() for each in language.extensions} | {"h": "C"}
_MARKUP = {"html": "HTML", "scss": "CSS", "postgresql": "SQL"}
_MOST_LANGUAGES = 3
# The packages that show a technology to be in use, besides the one of its own name.
_PACKAGES = {
    "PostgreSQL": r"psycopg(?:2|2-binary|-binary)?|asyncpg|pg|postgres|tokio-postgres|postgrex|npgsql[\w.]*"
    r"|github.com/(?:lib/pq|jackc/pgx(?:/v\d)?)",
    "MySQL": r"mysql2|mysqlclient|pymysql|mysql-connector-\w+|github.com/go-sql-driver/mysql",
    "MongoDB": r"pymongo|motor|mongoose|go.mongodb.org/mongo-driver(?:/v\d)?",
    "SQLite": "sqlite3|aiosqlite|better-sqlite3|rusqlite|sqlite-jdbc|github.com/mattn/go-sqlite3|modernc.org/sqlite",
    "Redis": r"ioredis|github.com/(?:go-)?redis/(?:go-)?redis(?:/v\d)?",
    "Next.js": "next",
    "NestJS": "@nestjs/core",
    "Angular": "@angular/core",
    "Tailwind": "tailwindcss",
    "Prisma": "@prisma/client",
    "Gin": "github.com/gin-gonic/gin",
    "Actix": "actix-web",
    "Spring Boot": r"spring-boot-starter[\w-]*",
    "JUnit": r"junit-jupiter[\w-]*",
    "Laravel": "laravel/framework",
    "Symfony": "symfony/framework-bundle",
    "ASP.NET": r"microsoft.net.sdk.web|microsoft.aspnetcore[\w.]*",
    "PyQt": r"pyqt\d",
}
_TECHNOLOGIES = re.compile(
    "|".join(f"({re.escape(known.name.lower())}|{_PACKAGES.get(known.name, '(?!)')})" for known in KNOWN)
)


def language_of(path: str) -> str:
    """Or "" for what is no code."""
    if is_notebook(path):
        return "Python"
    if name := _BY_EXTENSION.get(path.rpartition(".")[2]):
        return name
    found = format_of(path)
    if found.kind == "code" or found.lexer == "terraform":
        return _MARKUP.get(found.lexer, found.lexer.title())
    return ""


def _technologies(dependencies: Iterable[str]) -> list[str]:
    matches = filter(None, (_TECHNOLOGIES.fullmatch(name.lower()) for name in dependencies))
    found = [KNOWN[(each.lastindex or 1) - 1] for each in matches]
    return list(dict.fromkeys(each.name for each in found if each.category not in ("language", "runtime")))


def _languages(files: Counter[str]) -> list[str]:
    """Markup counts only where there is nothing else."""
    programs = Counter({name: number for name, number in files.items() if name not in _MARKUP.values()}) or files
    return [name for name, number in programs.most_common(_MOST_LANGUAGES) if number >= programs.total() / 10]


def _folder_of(manifest: str) -> str:
    folder = dirname(manifest)
    is_set_aside = basename(folder) in ("requirements", "gradle") and manifest.endswith(
        (".txt", ".in", "versions.toml")
    )
    return dirname(folder) if is_set_aside else folder


def _dependencies(project: Project, manifests: Sequence[str]) -> list[str]:
    """Each manifest's first ones come first, since only so many are shown."""
    lists: list[list[str]] = []
    for path in manifests:
        text = project.text(path)
        found = None if text is None else dependencies_in(path, text)
        if found is None:
            project.skipped.add(Reason.BAD_MANIFEST, path)
        lists.append(found or [])
    names = (name for row in zip_longest(*lists) for name in row if name)
    return project.without_keys([name for name in dict.fromkeys(names) if not looks_random(name)])


def codebase_of(project: Project) -> Codebase:
    own = [path for path, origin in project.files.items() if origin in ("own", "submodule")]
    manifests = defaultdict[str, list[str]](list)
    for path in filter(is_manifest, own):
        manifests[_folder_of(path)].append(path)
    files = defaultdict[str, Counter[str]](Counter)
    for path in own:
        if language := language_of(path):
            folder = dirname(path)
            while folder and folder not in manifests:
                folder = dirname(folder)
            files[folder][language] += 1
    packages = []
    for folder in sorted({*manifests, *files}, key=lambda folder: (folder.count("/"), folder)):
        names = _dependencies(project, manifests[folder])
        stack = [*_languages(files[folder]), *_technologies(names)]
        packages.append(Package(folder=folder, manifests=manifests[folder], stack=stack, dependencies=names))
    languages = _languages(sum(files.values(), Counter()))
    technologies = _technologies(name for package in packages for name in package.dependencies)
    return Codebase(stack=[*languages, *technologies], files=[*project.files], packages=packages)
