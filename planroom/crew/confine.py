"""Sets limits on this process, then becomes the given command. It runs as a script, with the standard library only.

With Landlock it also takes away the network and all files but those named. Landlock does not cover UDP, Unix
sockets or file modes, so a seccomp filter closes those.
"""

import ctypes
import json
import os
import platform
import resource
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _MAKE_CHAR, _MAKE_BLOCK, _TRUNCATE = 1, 2, 4, 8, 1 << 6, 1 << 11, 1 << 14
_NO_NEW_PRIVS, _DROP_CAPABILITY, _SECCOMP, _ADOPT_ORPHANS = 38, 24, 22, 36
# For each processor: its audit number, the calls that fail, the calls that do nothing, and the calls that signal.
# Failing: socket, setsid, setpgid, truncate, keys, and io_uring. Doing nothing: chmod, chown, utime, xattr.
_SYSCALLS = {
    "x86_64": (
        0xC000003E,
        (41, 112, 109, 76, 248, 249, 250, 425),
        (90, 91, 268, 452, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199, 463, 466),
        (62, 200, 234, 129, 297, 424),
    ),
    "aarch64": (
        0xC00000B7,
        (198, 157, 154, 45, 217, 218, 219, 425),
        (52, 53, 452, 54, 55, 88, 5, 6, 7, 14, 15, 16, 463, 466),
        (129, 130, 131, 138, 240, 424),
    ),
}
_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _prctl(option: int, *values: int) -> int:
    return int(_libc.prctl(option, *map(ctypes.c_ulong, (*values, 0, 0, 0, 0)[:4])))


def _restrict_files(readable: list[str], writable: list[str]) -> int:
    version = _checked(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1))
    everything = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    scopes = 3 if version >= 6 else 0  # signals and abstract sockets
    ruleset = _checked(
        _libc.syscall(_CREATE_RULESET, struct.pack("QQQ", everything, 0, scopes), ctypes.c_size_t(24), 0)
    )
    for paths, access in (
        (readable, _EXECUTE | _READ_FILE | _READ_DIR),
        (writable, everything & ~_MAKE_CHAR & ~_MAKE_BLOCK),
    ):
        for path in paths:
            allowed = access if os.path.isdir(path) else access & (_EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE)
            handle = os.open(path, os.O_PATH)
            _checked(_libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, handle), 0))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    return version


def _restrict_calls(*, signals_are_scoped: bool) -> None:
    audit_number, failing, ignored, signalling = _SYSCALLS[platform.machine()]
    load, if_equal, if_at_least, give = 0x20, 0x15, 0x35, 0x06
    allow, do_nothing, deny = 0x7FFF0000, 0x00050000, 0x00050001
    program = [(load, 0, 0, 4), (if_equal, 1, 0, audit_number), (give, 0, 0, deny)]
    program += [(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), (give, 0, 0, deny)]  # the x32 numbering
    for numbers, result in ((failing + (() if signals_are_scoped else signalling), deny), (ignored, do_nothing)):
        for number in numbers:
            program += [(if_equal, 0, 1, number), (give, 0, 0, result)]
    program.append((give, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    _checked(_prctl(_SECCOMP, 2, ctypes.addressof(header)))


def _drop_privileges() -> None:
    for capability in range(64):
        _prctl(_DROP_CAPABILITY, capability)  # fails harmlessly for a user who has none
    _checked(_libc.capset(ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24)))


def confine(rules: str, command: list[str]) -> None:
    given = json.loads(rules)
    if given["landlock"]:
        _checked(_prctl(_NO_NEW_PRIVS, 1))
        version = _restrict_files(given["readable"], given["writable"])
        _drop_privileges()
        _restrict_calls(signals_are_scoped=version >= 6)
    limits = {resource.RLIMIT_FSIZE: given["file_bytes"], resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":
        _prctl(_ADOPT_ORPHANS, 1)  # so that every process stays in the tree that is counted
        limits[resource.RLIMIT_AS] = given["memory_bytes"]
    for limit, most in limits.items():
        resource.setrlimit(limit, (most, most))
    os.execv(command[0], command)


if __name__ == "__main__":
    confine(sys.argv[1], sys.argv[2:])
