"""The environment of a program under test. Any variable could lead it to real data, so only known ones go in."""

import os
from collections.abc import Iterable

from planroom.errors import UsageError

_SYSTEM = ("PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_LOCALE = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "PYTHONUTF8", "PYTHONIOENCODING")
# Where a language's runtime and libraries are installed.
_TOOLCHAINS = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "PYENV_ROOT", "PYENV_VERSION", "NODE_PATH", "VOLTA_HOME"),
    *("JAVA_HOME", "CLASSPATH", "DOTNET_ROOT", "GOROOT", "GOPATH", "CARGO_HOME", "RUSTUP_HOME"),
    *("GEM_HOME", "GEM_PATH", "RBENV_ROOT", "RBENV_VERSION", "ASDF_DIR", "ASDF_DATA_DIR"),
)
_HOMES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
_TEMPORARY = ("TMPDIR", "TEMP", "TMP")


def passed_on(names: Iterable[str]) -> dict[str, str]:
    """The variables that the user named."""
    found = {}
    for name in names:
        if "=" in name:
            raise UsageError("--pass-env takes only a variable's name. Set its value in your shell.")
        if name not in os.environ:
            raise UsageError(f"--pass-env names {name}, which is not set. Export it in your shell.")
        found[name] = os.environ[name]
    return found


def clean_variables(home: str, temporary: str) -> dict[str, str]:
    variables = {name: os.environ[name] for name in (*_SYSTEM, *_LOCALE, *_TOOLCHAINS) if name in os.environ}
    own = [os.path.abspath(folder) for folder in (".", "src") if os.path.isdir(folder)]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [*own, os.environ.get("PYTHONPATH")]))
    # A program that keeps its data in either place starts clean too, and leaves the user's alone.
    return variables | dict.fromkeys(_HOMES, home) | dict.fromkeys(_TEMPORARY, temporary)
