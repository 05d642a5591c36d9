"""The build backend: maturin's, with the `parley` program in the wheel and its source in the sdist.

maturin builds an extension module or a program, but not both, so this builds the program and hands it over as data.
"""

import argparse
import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

PROJECT = Path(__file__).resolve().parent
WORKSPACE = PROJECT.parent
# maturin copies MODULE.data into the wheel, and an installer puts its scripts on PATH.
DATA = PROJECT / "parley._native.data"


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    folder = os.path.abspath(metadata_directory)
    with _project():
        return maturin.prepare_metadata_for_build_wheel(folder, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    folder = os.path.abspath(wheel_directory)
    with _project(), _program_and_notices(config_settings):
        return maturin.build_wheel(folder, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    folder = os.path.abspath(wheel_directory)
    with _project(), _program_and_notices(config_settings):
        return maturin.build_editable(folder, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """Packs the whole Cargo workspace, since maturin would leave out the crates that only the program uses."""
    with tempfile.TemporaryDirectory() as folder:
        dist_info = Path(folder, prepare_metadata_for_build_wheel(folder, config_settings))
        files = {"PKG-INFO": (dist_info / "METADATA").read_bytes()}
    build_system = (PROJECT / "pyproject.toml").read_text("utf-8").partition("\n\n")[0]
    files["pyproject.toml"] = build_system.replace('["."]', f'["{PROJECT.name}"]').encode() + b"\n"
    files |= {path: (WORKSPACE / path).read_bytes() for path in _sources()}

    name = f"{dist_info.stem}.tar.gz"
    modified = int(os.environ.get("SOURCE_DATE_EPOCH") or time.time())
    with tarfile.open(Path(sdist_directory, name), "w:gz") as sdist:
        for path, content in files.items():
            entry = tarfile.TarInfo(f"{dist_info.stem}/{path}")
            entry.size, entry.mtime = len(content), modified
            sdist.addfile(entry, io.BytesIO(content))
    return name


def _sources() -> list[str]:
    members = tomllib.loads((WORKSPACE / "Cargo.toml").read_text("utf-8"))["workspace"]["members"]
    git = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    top = [".cargo/config.toml", "Cargo.toml", "Cargo.lock", "LICENSE"]
    listed = subprocess.check_output([*git, *top, *members], cwd=WORKSPACE)
    return [path for path in sorted(os.fsdecode(listed).split("\0")) if (WORKSPACE / path).is_file()]


def _project() -> contextlib.AbstractContextManager[None]:
    """Enters the folder in which maturin must run, which in an sdist is not the top one."""
    if not shutil.which("cargo"):
        sys.exit("Building parley-protocol needs Rust, and cargo is not on PATH. Install it from https://rustup.rs.")
    os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
    return contextlib.chdir(PROJECT)


@contextlib.contextmanager
def _program_and_notices(settings: Settings) -> Iterator[None]:
    shutil.rmtree(DATA, ignore_errors=True)
    try:
        if (chosen := os.environ.get("PARLEY_PROGRAM")) != "none":
            program = Path(chosen) if chosen else _build_program(settings)
            if not (program.is_absolute() and program.is_file()):
                sys.exit(f"PARLEY_PROGRAM must be the absolute path of a parley program, not {program}")
            script = DATA / "scripts" / ("parley.exe" if program.suffix == ".exe" else "parley")
            script.parent.mkdir(parents=True)
            shutil.copyfile(program, script)
            script.chmod(0o755)
        if notices := os.environ.get("PARLEY_NOTICES"):
            documents = DATA / "data/share/doc/parley-protocol"
            documents.mkdir(parents=True)
            shutil.copyfile(notices, documents / "THIRD-PARTY-NOTICES")
        yield
    finally:
        shutil.rmtree(DATA, ignore_errors=True)


def _build_program(settings: Settings) -> Path:
    """Builds with the profile and for the target that maturin was given for the module."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    given, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    command = ["cargo", "build", "--package=parley-protocol-cli", "--bin=parley", f"--profile={given.profile}"]
    if given.target:
        command.append(f"--target={given.target}")
    cargo = subprocess.run([*command, "--message-format=json-render-diagnostics"], stdout=subprocess.PIPE)
    if cargo.returncode != 0:
        sys.exit(
            "Cargo could not build the parley program; its reason is above.\n"
            "The build needs a C compiler (Debian: apt install build-essential; macOS: xcode-select --install).\n"
            "To install the library alone, set PARLEY_PROGRAM=none."
        )
    [program] = filter(None, (json.loads(line).get("executable") for line in cargo.stdout.splitlines()))
    return Path(program)
