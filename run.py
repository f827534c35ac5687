"""Runs the app, the demo, the tests or the benchmark in an environment of their own, in .venv.

python3 run.py open [FOLDER] | demo | test [--all] [PYTEST ARGUMENTS] | lint | reference | sanitize
               | lowest | windows | arm [PYTEST ARGUMENTS] | benchmark [all | PART[:TASK,...]]...
"""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
KERNELS = Path("metatd", "core", "kernels")
CPP_FILES = sorted(path for path in (ROOT / "cpp").rglob("*") if path.is_file())
LIGHT_EXTRAS = ("embeddings", "dask", "skos", "ja", "report", "serve", "demo")
LIGHT_EXTRAS += ("postgresql", "duckdb", "pdf")
ALL_EXTRAS = (*LIGHT_EXTRAS, "tune", "spark")


def call(program: str | Path, *arguments: object, folder: Path | None = ROOT) -> None:
    status = subprocess.run([PROGRAMS / program, *map(str, arguments)], cwd=folder).returncode
    if status:
        sys.exit(status)


def pip_install(*arguments: object) -> None:
    call("pip", "install", "--quiet", "--disable-pip-version-check", *arguments)


def read_pyproject() -> dict:
    import tomllib  # After the check of Python's version.

    return tomllib.loads((ROOT / "pyproject.toml").read_text())


def requirements(extras: tuple[str, ...], groups: tuple[str, ...] = ()) -> list[str]:
    pyproject = read_pyproject()
    needs = list(pyproject["project"]["dependencies"])
    for extra in extras:
        needs += pyproject["project"]["optional-dependencies"][extra]
    for group in groups:
        needs += pyproject["dependency-groups"][group]
    return needs


def install(extras: tuple[str, ...], groups: tuple[str, ...] = ()) -> None:
    """Installs what .venv lacks. It runs the code in src/, so a Python edit needs nothing."""
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True)
    record = ENVIRONMENT / "installed.txt"
    installed = set(record.read_text().splitlines()) if record.exists() else set()

    needs = requirements(extras, groups)
    if not installed.issuperset(needs):
        print("Installing packages into .venv.", file=sys.stderr)
        pip_install(*needs)

    sources = [ROOT / "CMakeLists.txt", *CPP_FILES]
    digest = hashlib.sha256(b"".join(bytes(path) + path.read_bytes() for path in sources))
    build = f"kernels {read_pyproject()['project']['version']} {digest.hexdigest()}"
    if build not in installed or not compiled_modules(ROOT / "src"):
        print("Compiling the kernels, which takes a minute or two.", file=sys.stderr)
        pip_install("--no-deps", "--force-reinstall", ".")
        link_to_sources()
    packages = {line for line in installed if not line.startswith("kernels ")}
    record.write_text("\n".join(sorted({*packages, *needs, build})))


def compiled_modules(folder: Path) -> list[Path]:
    return [path for path in (folder / KERNELS).iterdir() if path.suffix in (".so", ".pyd")]


def link_to_sources() -> None:
    """Moves the compiled kernels into src/, and puts that in place of the installed package.

    pip's own editable install would come before PYTHONPATH, and so hide the sanitized build.
    """
    bases = {"base": ENVIRONMENT, "platbase": ENVIRONMENT}
    site_packages = Path(sysconfig.get_path("platlib", "venv", bases))
    for module in compiled_modules(site_packages):
        module.replace(ROOT / "src" / KERNELS / module.name)
    shutil.rmtree(site_packages / "metatd")
    (site_packages / "metatd.pth").write_text(f"{ROOT / 'src'}\n")


def open(arguments: list[str]) -> None:
    install(("serve", "skos", "ja", "report", "embeddings"))
    with contextlib.suppress(KeyboardInterrupt):  # That is how the app ends.
        call("metatd", "open", *arguments, folder=None)


def demo(arguments: list[str]) -> None:
    install(("demo", "serve"))
    call("metatd", "demo", *arguments, folder=None)
    activate = PROGRAMS / "activate" if os.name == "nt" else f"source {PROGRAMS / 'activate'}"
    print(f"\nTo type these commands yourself, first run: {activate}")


def test(arguments: list[str]) -> None:
    """`--all` adds the slow tests, some of which need PyTorch or Spark."""
    if "--all" in arguments:
        install(ALL_EXTRAS, ("test", "tune"))
        arguments = [argument for argument in arguments if argument != "--all"]
    else:
        install(LIGHT_EXTRAS, ("test",))
        arguments = ["-m", "not slow", *arguments]
    os.environ["PYTHONUTF8"] = "1"  # For the tests' own files, on Windows.
    call("pytest", "-n", "auto", "-rfEs", *arguments)  # Says what each skipped test needs.


def lint(arguments: list[str]) -> None:
    install(ALL_EXTRAS, ("test", "lint", "tune"))  # mypy reads every library's types.
    call("ruff", "check", *arguments)
    call("ruff", "format", "--check")
    call("mypy")
    call("lint-imports")
    call("clang-format", "--dry-run", "--Werror", *CPP_FILES)


def reference(arguments: list[str]) -> None:
    """Writes docs/reference.md from the commands' specs."""
    install(LIGHT_EXTRAS)
    call("python", "docs/make_reference.py")


def sanitize(arguments: list[str]) -> None:
    """The kernels' tests, on a build with AddressSanitizer and UBSan. It needs GCC."""
    install(LIGHT_EXTRAS, ("test",))
    target = ROOT / "build" / "sanitized"
    settings = ["-Ccmake.define.METATD_SANITIZE=ON", "-Cbuild-dir=build/sanitize"]
    pip_install("--no-deps", "--upgrade", "--target", target, *settings, ".")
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
    # transformers needs newer releases of the others, so `tune` is left out.
    pinned = [need.replace(">=", "==") for need in requirements((*LIGHT_EXTRAS, "spark"))]
    test_tools = read_pyproject()["dependency-groups"]["test"]
    folder = ROOT / "build" / "lowest"
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    # In one step, since a second would let the test tools lift a pinned version.
    call(python, "-m", "pip", "install", "--quiet", ".", *pinned, *test_tools)
    call(python, "-m", "pytest", "-n", "auto", "-rfEs", *arguments)


def foreign(system: str, arguments: list[str]) -> None:
    install(("ja",), ("foreign",))
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"  # For CMake and Ninja.
    call("python", "-m", "foreign", system, *arguments, folder=ROOT / "tests")


def windows(arguments: list[str]) -> None:
    """Cross-builds with MinGW, and tests under Wine. It needs Debian and micromamba."""
    foreign("windows", arguments)


def arm(arguments: list[str]) -> None:
    """Cross-builds for 64-bit Arm, and tests under QEMU. It needs Debian and micromamba."""
    foreign("arm", arguments)


def benchmark(arguments: list[str]) -> None:
    install(ALL_EXTRAS, ("benchmark", "tune"))
    call("python", "-m", "benchmarks", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("metatd needs Python 3.11 or later.")
    functions = (open, demo, test, lint, reference, sanitize, lowest, windows, arm, benchmark)
    commands = {function.__name__: function for function in functions}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2:])
