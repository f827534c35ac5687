"""Windows under Wine and Arm under QEMU: a Python for each, with metatd cross-built into it.

The compilers and emulators are Debian's, and the Pythons are conda-forge's.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAJOR, MINOR = sys.version_info[:2]  # CMake wants the headers of the Python that runs the build.
VERSION = f"{MAJOR}.{MINOR}"


def call(*command, **settings):
    """Through a pipe, since a Python under Wine cannot start with a file as its output."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), **streams, **settings) as process:
        while piece := process.stdout.read1():
            sys.stdout.buffer.write(piece)
            sys.stdout.flush()
    if process.returncode:
        sys.exit(process.returncode)


@dataclass(frozen=True)
class System:
    name: str
    programs: dict  # Each with its Debian packages.
    conda_platform: str
    wheel_platform: str
    cmake: dict
    suffix: str  # Of an extension module.
    libraries: str  # These three are within the Python's folder.
    headers: str
    program: str
    emulator: tuple
    extras: tuple
    test_tools: tuple

    @property
    def folder(self):
        return ROOT / "build" / self.name

    @property
    def prefix(self):
        return self.folder / "python"

    @property
    def environment(self):
        own = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        return own | {
            "WINEPREFIX": str(self.folder / "wine"),
            "WINEDEBUG": "-all",
            # Microsoft's C library, which comes with the Python; and no offer to download .NET.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
            "PYTHONUTF8": "1",  # For the tests' own files. test_windows.py does without it.
        }

    def python(self, *arguments, folder=ROOT):
        command = *self.emulator, self.prefix / self.program, *arguments
        call(*command, cwd=folder, env=self.environment)

    def install(self):
        absent = [own for program, own in self.programs.items() if not shutil.which(program)]
        if absent:
            apt = ["sudo"] * bool(os.geteuid()) + ["apt-get", "-y", "-qq"]
            call(*apt, "update")
            call(*apt, "install", "--no-install-recommends", *" ".join(absent).split())
        if not (self.prefix / self.program).exists():
            if not shutil.which("micromamba"):
                sys.exit("This needs micromamba, to fetch conda-forge's Python for that system.")
            where = "--platform", self.conda_platform, "--prefix", self.prefix
            call("micromamba", "create", "-yq", *where, "-c", "conda-forge", f"python={VERSION}")
        self._install_libraries()
        self._build()
        if self.name == "windows":
            source, target = Path(__file__).with_name("process_prng.c"), "bcryptprimitives.dll"
            call(
                self.cmake["CMAKE_CXX_COMPILER"],
                "-xc",
                "-shared",
                "-o",
                self.prefix / target,
                source,
            )
            call("wine", "winecfg", "-v", "win10", env=self.environment)

    def _install_libraries(self):
        """With uv, since pip would choose dependencies as for this system."""
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = [need for name in self.extras for need in project["optional-dependencies"][name]]
        call(
            *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable),
            *("--python-platform", self.wheel_platform, "--target", self.prefix / self.libraries),
            *project["dependencies"],
            *extras,
            *("pytest", "pytest-xdist", "hypothesis", *self.test_tools),
        )

    def _build(self):
        for earlier in (self.prefix / self.libraries).glob("metatd-*.dist-info"):
            shutil.rmtree(earlier)  # pip leaves another version's in a --target.
        settings = self.cmake | {"Python_INCLUDE_DIR": self.prefix / self.headers}
        if self.name == "windows":
            settings["Python_LIBRARY"] = self.prefix / "libs" / f"python{MAJOR}{MINOR}.lib"
        call(
            *(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", ROOT),
            *("--target", self.prefix / self.libraries, f"-Cbuild-dir={self.folder / 'kernels'}"),
            *(f"-Ccmake.define.{name}={value}" for name, value in settings.items()),
            f"-Ccmake.define.NB_SUFFIX={self.suffix}",
            "--no-build-isolation",  # So that a second run compiles only what has changed.
            env=os.environ | {"SETUPTOOLS_EXT_SUFFIX": self.suffix},
        )


WINDOWS = System(
    name="windows",
    programs={"wine": "wine wine64", "x86_64-w64-mingw32-g++-posix": "g++-mingw-w64-x86-64-posix"},
    conda_platform="win-64",
    wheel_platform="x86_64-pc-windows-msvc",
    cmake={
        "CMAKE_SYSTEM_NAME": "Windows",
        "CMAKE_SYSTEM_PROCESSOR": "AMD64",
        "CMAKE_CXX_COMPILER": "x86_64-w64-mingw32-g++-posix",
    },
    suffix=f".cp{MAJOR}{MINOR}-win_amd64.pyd",
    libraries="Lib/site-packages",
    headers="include",
    program="python.exe",
    emulator=("wine",),
    extras=("serve", "report", "skos", "ja", "demo", "duckdb", "pdf"),
    test_tools=(
        *("pandas", "pyarrow", "networkx", "xlwt", "odfpy", "fpdf2"),
        *("httpx", "annif-client", "reconciler", "psutil"),
    ),
)
ARM = System(
    name="arm",
    programs={"qemu-aarch64": "qemu-user", "aarch64-linux-gnu-g++": "g++-aarch64-linux-gnu"},
    conda_platform="linux-aarch64",
    wheel_platform="aarch64-manylinux_2_34",
    cmake={
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
    },
    suffix=f".cpython-{MAJOR}{MINOR}-aarch64-linux-gnu.so",
    libraries=f"lib/python{VERSION}/site-packages",
    headers=f"include/python{VERSION}",
    program=f"bin/python{VERSION}",
    # A Graviton 2, which has NEON and no SVE.
    emulator=("qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"),
    extras=("ja", "serve"),
    test_tools=("httpx", "pandas"),
)
