#!/usr/bin/env python3
"""Builds a wheel and an archive of loggia for each target, and lists their checksums.

The files go to target/packages. Each target needs Rust's standard library, which
`rustup target add TARGET` installs. Both Linux targets can be built on any Linux machine.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
OUTPUT = PROJECT / "target" / "packages"
VERSION = tomllib.loads((PROJECT / "Cargo.toml").read_text("utf-8"))["package"]["version"]
CHECKSUMS = "SHA256SUMS"
TARGETS = (
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
)


def install_tools() -> Path:
    """Installs maturin, and on Linux also zig, and returns the folder of their programs."""
    folder = PROJECT / "target" / "packaging-tools"
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    requirements = PROJECT / "packaging" / "requirements.txt"
    install = ["-m", "pip", "install", "--quiet", "--requirement", str(requirements)]
    subprocess.run([programs / "python", *install], check=True)
    return programs


def build_wheel(target: str, tools: Path, scratch: Path) -> Path:
    command = [str(tools / "maturin"), "build", "--release", "--target", target]
    environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    if "linux" in target:
        # zig links against glibc 2.17, so the binary runs on any distribution since 2014.
        command += ["--zig", "--compatibility", "manylinux2014"]
    if "windows" in target:
        # Without this, the user would have to install the Visual C++ runtime.
        environment["RUSTFLAGS"] = "-C target-feature=+crt-static"
    subprocess.run([*command, "--out", str(scratch)], cwd=PROJECT, env=environment, check=True)
    [wheel] = scratch.glob("*.whl")
    return Path(shutil.copy(wheel, OUTPUT))


def build_archive(target: str, wheel: Path, scratch: Path) -> None:
    """Packs the wheel's own binary, so that both packages hold the same program."""
    folder = scratch / f"loggia-{VERSION}-{target}"
    folder.mkdir()
    with zipfile.ZipFile(wheel) as contents:
        [script] = [name for name in contents.namelist() if ".data/scripts/" in name]
        binary = folder / Path(script).name
        binary.write_bytes(contents.read(script))
    binary.chmod(0o755)
    for name in ("LICENSE", "README.md"):
        shutil.copy(PROJECT / name, folder)
    kind = "zip" if "windows" in target else "gztar"
    shutil.make_archive(str(OUTPUT / folder.name), kind, root_dir=scratch, base_dir=folder.name)


def write_checksums() -> None:
    """Lists this version's packages, in the format that `sha256sum --check` reads."""
    packages = sorted(OUTPUT.glob(f"loggia-{VERSION}-*"))
    lines = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in packages]
    (OUTPUT / CHECKSUMS).write_text("".join(lines), newline="\n")
    print("".join(lines), end="")


def host_target() -> str:
    return subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "targets", nargs="*", help=f"any of {', '.join(TARGETS)}; default: this machine's"
    )
    targets = parser.parse_args().targets or [host_target()]
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"no package is built for {', '.join(sorted(unknown))}")

    tools = install_tools()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for target in targets:
        with tempfile.TemporaryDirectory() as scratch:
            wheel = build_wheel(target, tools, Path(scratch))
            build_archive(target, wheel, Path(scratch))
    write_checksums()


if __name__ == "__main__":
    main()
