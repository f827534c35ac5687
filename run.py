"""Runs the demo, the tests, the linters or the benchmark in an environment of their own, in .venv.

python3 run.py demo | test [PYTEST ARGUMENTS] | lint | sanitize | lowest
               | windows | arm [PYTEST ARGUMENTS] | benchmark [PART[:TASK,...]]...
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
FOR_CHECKS = ("test", "lint", "tune")


def call(program: str | Path, *arguments: object, folder: Path | None = ROOT) -> None:
    status = subprocess.run([PROGRAMS / program, *map(str, arguments)], cwd=folder).returncode
    if status:
        sys.exit(status)


def install(extras: list[str] | None = None, groups: tuple[str, ...] = ()) -> None:
    """Installs the project, unless these sources are installed already. No `extras` means all."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = extras or list(project["project"]["optional-dependencies"])
    tools = [tool for group in groups for tool in project["dependency-groups"][group]]
    sources = [ROOT / "pyproject.toml", ROOT / "CMakeLists.txt", *(ROOT / "cpp").iterdir()]
    sources += [p for p in (ROOT / "src").rglob("*") if p.is_file() and p.suffix != ".pyc"]
    digest = hashlib.sha256(b"".join(bytes(p) + p.read_bytes() for p in sorted(sources)))
    wanted = {digest.hexdigest(), *extras, *tools}
    record = ENVIRONMENT / "installed.txt"
    if record.exists() and wanted <= set(record.read_text().splitlines()):
        return
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True)
    print("Building metatd into .venv, which takes a minute or two.", file=sys.stderr)
    call(
        "pip", "install", "--quiet", "--disable-pip-version-check", f".[{','.join(extras)}]", *tools
    )
    record.write_text("\n".join(wanted))


def demo(arguments: list[str]) -> None:
    install(["demo", "serve"])
    call("metatd", "demo", *arguments, folder=None)
    source = "source " * (os.name != "nt")
    print(f"\nTo type these commands yourself, first run: {source}{PROGRAMS / 'activate'}")


def test(arguments: list[str]) -> None:
    install(groups=FOR_CHECKS)
    os.environ["PYTHONUTF8"] = "1"  # For the tests' own files, on Windows.
    call("pytest", "-n", "auto", "-rfEs", *arguments)  # Says what each skipped test needs.


def lint(arguments: list[str]) -> None:
    install(groups=FOR_CHECKS)
    call("ruff", "check", *arguments)
    call("ruff", "format", "--check")
    call("mypy")
    call("lint-imports")
    call("clang-format", "--dry-run", "--Werror", *(ROOT / "cpp").iterdir())


def sanitize(arguments: list[str]) -> None:
    """The kernels' tests, on a build with AddressSanitizer and UBSan. It needs GCC."""
    install(groups=FOR_CHECKS)
    target = ROOT / "build" / "sanitized"
    settings = ["-Ccmake.define.METATD_SANITIZE=ON", "-Cbuild-dir=build/sanitize"]
    call("pip", "install", "--quiet", "--no-deps", "--upgrade", "--target", target, *settings, ".")
    # Python is not built with the sanitizer, so its runtime must be loaded first.
    lookups = (["g++", f"-print-file-name={name}"] for name in ("libasan.so", "libstdc++.so"))
    runtimes = [subprocess.check_output(lookup, text=True).strip() for lookup in lookups]
    os.environ.update(
        LD_PRELOAD=" ".join(runtimes), ASAN_OPTIONS="detect_leaks=0", PYTHONPATH=str(target)
    )
    tests = [
        "tests/kernels",
        "tests/storage/test_model_file.py",
        "tests/papers/test_methods_on_paper.py",
    ]
    call("pytest", "-n", "auto", *tests, *arguments)


def lowest(arguments: list[str]) -> None:
    """The tests, with the lowest version of each dependency that pyproject.toml allows."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = project["project"]["optional-dependencies"]
    del extras["tune"]  # transformers needs newer releases of the others.
    needs = [*project["project"]["dependencies"], *(n for own in extras.values() for n in own)]
    venv.create(folder := ROOT / "build" / "lowest", with_pip=True)
    pinned = [need.replace(">=", "==") for need in needs]
    python = folder / "bin" / "python"
    call(python, "-m", "pip", "install", "-q", ".", *pinned, *project["dependency-groups"]["test"])
    call(python, "-m", "pytest", "-n", "auto", "-rfEs", *arguments)


def foreign(system: str, arguments: list[str]) -> None:
    install(["ja"], groups=("foreign",))
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"  # For CMake and Ninja.
    call("python", "-m", "foreign", system, *arguments, folder=ROOT / "tests")


def windows(arguments: list[str]) -> None:
    """Cross-builds with MinGW, and tests under Wine. It needs Debian and micromamba."""
    foreign("windows", arguments)


def arm(arguments: list[str]) -> None:
    """Cross-builds for 64-bit Arm, and tests under QEMU. It needs Debian and micromamba."""
    foreign("arm", arguments)


def benchmark(arguments: list[str]) -> None:
    install(groups=("benchmark", "tune"))
    call("python", "-m", "benchmarks", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("metatd needs Python 3.11 or later.")
    commands = {
        one.__name__: one for one in (demo, test, lint, sanitize, lowest, windows, arm, benchmark)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2:])
