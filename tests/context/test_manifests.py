import pytest

from planroom.context.manifests import dependencies_in

# In each, `redis` is only a word.
MANIFESTS = [
    (
        "pyproject.toml",
        '[project]\ndescription = "redis"\nkeywords = ["redis"]\ndependencies = ["Flask[async]>=3; os_name==\'nt\'"]\n'
        '[dependency-groups]\ndev = ["mypy", {include-group = "redis"}]\n[tool.redis]\n',
        "Flask mypy",
    ),
    ("pyproject.toml", '[tool.poetry.dependencies]\npython = "3"\nrich = "*"\n# redis = "*"', "rich"),
    ("requirements/dev.txt", "# redis\n-r redis.txt\nrich==1 \\\n  --hash=a\na @ git+https://h/redis  # x", "rich a"),
    ("setup.py", 'A = ["rich>1"]\nsetup(name="redis", install_requires=A, extras_require={"redis": ["b"]})', "rich b"),
    ("setup.cfg", "[metadata]\nname = redis\n[options]\ninstall_requires =\n  rich>=1\n", "rich"),
    ("Pipfile", '[packages]\nrich = "*"\n[scripts]\nredis = "x"', "rich"),
    ("environment.yml", "name: redis\ndependencies:\n- python=3\n- c::numpy>1\n- pip:\n  - rich", "numpy rich"),
    (
        "package.json",
        '{"scripts": {"redis": "x"}, "devDependencies": {"@a/b": "1"}, "dependencies": {"c": "1"}}',
        "c @a/b",
    ),
    ("composer.json", '{"name": "a/redis", "require": {"php": "8", "laravel/framework": "1"}}', "laravel/framework"),
    (
        "Cargo.toml",
        '[features]\nredis = []\n[dependencies.axum]\n[target."cfg(unix)".dependencies]\nnix = "1"',
        "axum nix",
    ),
    (
        "go.mod",
        "module a.io/redis\nrequire a.io/b v1\nrequire (\n a.io/c v1\n x.io/redis v1 // indirect\n)\n"
        "exclude (\n redis v1\n)",
        "a.io/b a.io/c",
    ),
    (
        "pom.xml",
        '<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="urn:a"><artifactId>redis</artifactId><dependencies>'
        "<dependency><artifactId>junit</artifactId><exclusions><exclusion><artifactId>redis</artifactId></exclusion>"
        "</exclusions></dependency></dependencies></project>",
        "junit",
    ),
    ("A.csproj", '<Project Sdk="S"><!-- redis --><G><PackageReference Include="Dapper"/></G></Project>', "S Dapper"),
    ("Gemfile", "# gem 'redis'\ngem 'rails', 'redis'\ngroup :redis do\n  gem \"pg\"\nend", "rails pg"),
    ("build.gradle.kts", '// api("a:redis:1")\ndependencies { api("g:b:1")\n testImplementation \'g:c\' }', "b c"),
    ("libs.versions.toml", '[versions]\nredis = "1"\n[libraries]\na = "g:b:1"\nc = {module = "g:d"}', "b d"),
    ("pubspec.yaml", "name: redis\ndependencies:\n  flutter:\n    sdk: redis", "flutter"),
    ("mix.exs", 'def app, do: {:redis, 1}\ndefp deps do\n [{:phoenix, "1"}, # {:redis, "1"}\n ]\nend', "phoenix"),
]


@pytest.mark.parametrize(("path", "text", "names"), MANIFESTS, ids=[each[0] for each in MANIFESTS])
def test_only_what_is_declared_is_a_dependency(path, text, names):
    assert dependencies_in(path, text) == names.split()


@pytest.mark.parametrize("text", ["", "[]", "null", "{", "[a", "<a", "a: [", "- 1", '{"dependencies": 1}', "(" * 5000])
def test_a_broken_manifest_declares_nothing(text):
    assert [path for path, *_ in MANIFESTS if path != "requirements/dev.txt" and dependencies_in(path, text)] == []


def test_each_package_of_a_monorepo_has_its_own_stack(indexed):
    index = indexed(
        {
            "web/package.json": '\ufeff{"description": "express", "dependencies": {"next": "1", "react-icons": "1"}}',
            "web/src/page.tsx": "export const a = 1",
            "api/requirements/base.txt": "Django\r\npsycopg2-binary\r\n".encode("utf-16"),
            "api/shop/models.py": "a = 1",
            "api/third_party/x/Cargo.toml": '[dependencies]\naxum = "1"',
            "tool/package.json": "{",
        }
    )
    assert {each.folder: each.stack for each in index.codebase().packages} == {
        "api": ["Python", "Django", "PostgreSQL"],
        "tool": [],
        "web": ["TypeScript", "Next.js"],
    }
    assert index.codebase().stack == ["Python", "TypeScript", "Django", "PostgreSQL", "Next.js"]
    assert "Manifests that could not be parsed: tool/package.json." in index.skipped
