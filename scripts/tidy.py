"""Runs clang-tidy over every C++ and CUDA source of a configured build.

The files of one folder are checked as one translation unit, because parsing their libraries'
headers takes far longer than checking them.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ["core", "server", "client", "tests", "bench"]


def preprocessor_flags(build: Path) -> list[str]:
    """The include folders and definitions of all targets together."""
    flags: dict[str, None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"]) if ".cu" not in entry["file"] else []
        for word, following in zip(words, words[1:], strict=False):  # noqa: RUF007
            if word.startswith(("-I", "-D")):
                flags[word] = None
            elif word == "-isystem":
                flags[f"-isystem{following}"] = None
    return list(flags)


def toolchain_flags() -> list[str]:
    """Points Clang at the standard library that the build uses."""

    def ask(question: str) -> str:
        return subprocess.check_output([os.environ["CXX"], question], text=True).strip()

    gcc_folder = Path(ask("-print-libgcc-file-name")).parent
    return ["-std=c++20", f"--sysroot={ask('-print-sysroot')}", f"--gcc-install-dir={gcc_folder}"]


def precompile(build: Path, scratch: Path, flags: list[str]) -> list[str]:
    """Parses once the headers that the build's tests share, and gives the flags to use them."""
    header = build / "tests/CMakeFiles/warpset_core_test_headers.dir/cmake_pch.hxx"
    output = scratch / "headers.pch"
    command = ["clang++-22", "-xc++-header", "-fpch-instantiate-templates", "-w", *flags]
    subprocess.run([*command, str(header), "-o", str(output)], check=True)
    return ["-include-pch", str(output)]


def cuda_flags(scratch: Path) -> list[str]:
    (toolkit,) = Path(os.environ["CONDA_PREFIX"]).glob("targets/*-linux")
    # Clang includes this cuRAND header in every CUDA file, and we don't install cuRAND. It also
    # lacks two of nvcc's intrinsics.
    stub = """
        template <typename T> __attribute__((device)) void __stwb(T*, T);
        template <typename T> __attribute__((device)) void __stcs(T*, T);
        template <typename T> __attribute__((device)) T __ldcs(const T*);
    """
    (scratch / "curand_mtgp32_kernel.h").write_text(stub)
    return [
        *["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}"],
        *["-Wno-unknown-cuda-version", f"-isystem{scratch}", f"-isystem{toolkit}/include/cccl"],
    ]


def translation_units(scratch: Path, with_cuda: bool) -> list[Path]:
    groups: dict[str, list[Path]] = defaultdict(list)
    for folder in FOLDERS:
        for source in sorted((ROOT / folder).rglob("*")):
            place = source.relative_to(ROOT).parent.parts
            needs_cuda = source.suffix == ".cu" or not {"cuda", "kernels"}.isdisjoint(place)
            if source.suffix in {".cc", ".cu"} and (with_cuda or not needs_cuda):
                # Every fuzzer defines the same entry point.
                unit = (*place, source.stem) if "fuzz" in place else place
                # The server's folders are one target.
                unit = unit[:1] if folder == "server" else unit
                groups["_".join(unit) + source.suffix].append(source)
    for name, sources in groups.items():
        lines = (f'#include "{source}"  // NOLINT\n' for source in sources)
        (scratch / name).write_text("".join(lines))
    return [scratch / name for name in sorted(groups, key=lambda name: -len(groups[name]))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("units", nargs="*", help="such as core_cuda.cu; by default, all")
    args = parser.parse_args()

    scratch = args.build / "tidy"
    scratch.mkdir(exist_ok=True)
    flags = toolchain_flags() + preprocessor_flags(args.build)
    by_suffix = {".cc": precompile(args.build, scratch, flags), ".cu": cuda_flags(scratch)}

    def check(unit: Path) -> bool:
        command = [
            "clang-tidy",
            "--quiet",
            f"--config-file={ROOT / '.clang-tidy'}",
            str(unit),
            "--",
        ]
        command += flags + by_suffix[unit.suffix]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        report = result.stdout + result.stderr if result.returncode else ""
        print(f"clang-tidy {unit.name}\n{report}", end="", flush=True)
        return result.returncode == 0

    units = translation_units(scratch, with_cuda="-DWARPSET_CUDA" in flags)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check, [u for u in units if not args.units or u.name in args.units]))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
