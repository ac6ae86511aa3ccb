"""Create .venv with the locked versions, or with the newest if --unlocked is given.

With --check-lock it only checks that the lock has wheels for each system and Python.
Keep this file readable to old Pythons, so that they reach its message.
"""

import os
import platform
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parent
OLDEST, NEWEST = 11, 14  # of Python 3, as in pyproject.toml
# uv's name for each system, its oldest glibc or macOS, and its newest Python.
SYSTEMS = {
    ("Linux", "x86_64"): ("x86_64-manylinux_2_28", "2.28", NEWEST),
    ("Linux", "aarch64"): ("aarch64-manylinux_2_28", "2.28", NEWEST),
    ("Darwin", "arm64"): ("aarch64-apple-darwin", "12.0", NEWEST),
    ("Darwin", "x86_64"): ("x86_64-apple-darwin", "11.0", 12),  # torch left Intel Macs
    ("Windows", "win-amd64"): ("x86_64-pc-windows-msvc", "", NEWEST),
}


def refusal(version: "tuple[int, int]", system: str, machine: str) -> str:
    """Why this Python cannot work, or nothing."""
    newest = SYSTEMS.get((system, machine), ("", "", NEWEST))[2]
    if (3, OLDEST) <= version <= (3, newest):
        return ""
    return (
        f"gmicl needs Python 3.{OLDEST} to 3.{newest} here, and this is {version[0]}.{version[1]}: "
        f"try make PYTHON=python3.{newest}, or run install.py with that Python"
    )


def lock_refusal(system: str, machine: str, release: str) -> str:
    """Why the lock has no wheels here, or nothing. The release is that of glibc or macOS."""

    def numbers(text: str) -> "list[int]":
        return [int(part) for part in text.split(".") if part.isdigit()]

    name, oldest, _ = SYSTEMS.get((system, machine), ("", "", 0))
    if not name:
        cause = f"{system} on {machine}"
    elif numbers(release) < numbers(oldest):
        cause = f"a system without {'glibc' if system == 'Linux' else 'macOS'} {oldest} or later"
    else:
        return ""
    if system == "Windows":
        return f"torch has no wheel for {cause}: use the x64 Python, which also runs on ARM"
    return (
        f"the locked versions have no wheels for {cause}. Make an environment with a PyTorch that "
        'runs here, and in it run pip install ".[book]"; or try make UNLOCKED=1'
    )


def check_lock() -> None:
    """Raise unless each system gets each locked version as a wheel, with no compiler."""
    uv = [sys.executable, "-m", "uv", "pip", "compile", "-q", "--no-deps", "--only-binary=:all:"]
    for name, release, newest in SYSTEMS.values():
        env = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": release}
        for minor in range(OLDEST, newest + 1):
            where = ["--python-platform", name, "--python-version", f"3.{minor}"]
            subprocess.check_output([*uv, *where, "constraints.txt"], cwd=ROOT, env=env)


if __name__ == "__main__":
    if "--check-lock" in sys.argv:
        check_lock()
        sys.exit()
    system = platform.system()
    # On Windows, platform.machine() names the processor, even to an emulated Python.
    machine = sysconfig.get_platform() if system == "Windows" else platform.machine()
    libc, release = platform.libc_ver()
    if libc != "glibc":  # a Python built before macOS 11 calls all later ones 10.16
        release = platform.mac_ver()[0].replace("10.16", "11.0")
    reason = refusal(sys.version_info[:2], system, machine)
    if not reason and "--unlocked" not in sys.argv:
        reason = lock_refusal(system, machine, release)
    if reason:
        sys.exit(reason)
    programs = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
    if not list(programs.glob("pip*")):
        venv.create(programs.parent, with_pip=True, symlinks=os.name != "nt")
    # Variables, not -c, so that the lock also holds for the tools that build gmicl itself.
    lock = dict.fromkeys(("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"), "constraints.txt")
    env = {**os.environ, **({} if "--unlocked" in sys.argv else lock)}
    pip = [str(programs / "python"), "-m", "pip", "install", "--quiet", "-r", "requirements.txt"]
    sys.exit(subprocess.call(pip, cwd=ROOT, env=env))
