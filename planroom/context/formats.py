"""Tells a file's format by its name. A format that is not named here is sent as keys only."""

from dataclasses import dataclass
from posixpath import basename, splitext
from typing import Literal

Kind = Literal["code", "shell", "config", "requirements", "lines", "directives", "document"]


@dataclass(frozen=True)
class Format:
    kind: Kind
    lexer: str = ""  # its name in Pygments


# Pygments can choose by name too, but takes .pl for Prolog, and may take a file of secrets for a rare language.
_CODE = {
    "python": "py pyi pyw pyx ipynb python python3 bzl star",
    "tsx": "js jsx mjs cjs tsx javascript",
    "typescript": "ts mts cts typescript",
    "go": "go golang",
    "rust": "rs rust",
    "java": "java",
    "kotlin": "kt kts kotlin",
    "scala": "scala sc sbt",
    "groovy": "groovy gradle jenkinsfile",
    "clojure": "clj cljs cljc clojure",
    "csharp": "cs csx csharp",
    "fsharp": "fs fsx",
    "vb.net": "vb vbs bas",
    "c": "c prisma",
    "cpp": "h cc cpp cxx hh hpp hxx ino cu",
    "objective-c": "m mm",
    "swift": "swift",
    "dart": "dart",
    "ruby": "rb rake gemspec ru ruby gemfile rakefile podfile vagrantfile",
    "crystal": "cr",
    "php": "php phtml",
    "perl": "pl pm perl",
    "lua": "lua",
    "r": "r",
    "julia": "jl julia",
    "elixir": "ex exs elixir",
    "erlang": "erl hrl",
    "haskell": "hs haskell",
    "elm": "elm",
    "ocaml": "ml mli",
    "common-lisp": "lisp el",
    "racket": "rkt scm",
    "zig": "zig",
    "nim": "nim",
    "d": "d",
    "delphi": "pas",
    "fortran": "f90 f95",
    "ada": "adb ads",
    "cobol": "cob cbl",
    "gdscript": "gd",
    "solidity": "sol",
    "protobuf": "proto",
    "graphql": "graphql gql",
    "postgresql": "sql psql ddl",
    "scss": "css scss less",
    "html": "html htm vue svelte astro erb ejs hbs twig liquid njk heex jsp cshtml razor",
}
_CONFIG = {
    "yaml": "yaml yml",
    "json": "json jsonc json5 jsonl ndjson har webmanifest",
    "toml": "toml pipfile",
    "xml": "xml csproj fsproj vbproj props targets config plist resx xaml svg",
    "terraform": "tf hcl",
}
_OTHERS: dict[Kind, str] = {
    "shell": "sh bash zsh ksh fish shell console ps1 psm1 powershell bat cmd mk cmake cmakelists.txt "
    "makefile justfile procfile dockerfile containerfile",
    "requirements": "go.mod",
    "lines": "ini cfg env dotenv",
    "directives": "conf cnf properties nginx caddyfile",
    "document": "md markdown mdx rst adoc txt org tex feature readme license changelog contributing",
}
_BY_NAME = {
    **{name: Format("code", lexer) for lexer, names in _CODE.items() for name in names.split()},
    **{name: Format("config", lexer) for lexer, names in _CONFIG.items() for name in names.split()},
    **{name: Format(kind) for kind, names in _OTHERS.items() for name in names.split()},
}
_WRAPPERS = {".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".example", ".sample", ".dist", ".bak", ".orig"}
_UNKNOWN = Format("lines")


def format_named(name: str) -> Format | None:
    """By an extension, or by the language of a Markdown fence."""
    return _BY_NAME.get(name.lower())


def format_of(path: str) -> Format:
    folder, _, name = path.lower().rpartition("/")
    stem, suffix = splitext(name)
    if suffix in _WRAPPERS:
        name = stem
        stem, suffix = splitext(name)
    if suffix in (".txt", ".in") and ("requirements" in stem or basename(folder) == "requirements"):
        return Format("requirements")
    if name.startswith("dockerfile."):
        return Format("shell")
    # With no extension, only a name such as Makefile counts: a file called `go` is not Go.
    whole = format_named(name) if len(name) > 5 else None
    return whole or format_named(suffix[1:]) or _UNKNOWN
