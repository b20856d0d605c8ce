"""What pyproject.toml cannot say: the kernels, and that plugins/ installs as tokfw_plugins."""

import os
from glob import glob
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "initializedcheck": False,
    # Without this, importing a kernel would turn the GIL back on in a free-threaded Python.
    "freethreading_compatible": True,
}


def module_name(path: str) -> str:
    top, *rest = Path(path).with_suffix("").parts
    return ".".join(["tokfw_plugins" if top == "plugins" else top, *rest])


def kernels() -> list[Extension]:
    sources = sorted(glob("tokfw/**/*.pyx", recursive=True) + glob("plugins/*/*.pyx"))
    flags = [] if os.name == "nt" else ["-O2", "-g0"]
    extensions = [
        Extension(
            module_name(s),
            [s],
            include_dirs=["."],
            depends=glob("tokfw/kernel/*.h"),
            extra_compile_args=flags,
        )
        for s in sources
    ]
    extensions = cythonize(extensions, build_dir="build/cython", compiler_directives=DIRECTIVES)
    for extension in extensions:  # cythonize() drops `optional`, so it is set afterwards
        extension.optional = not os.environ.get("TOKFW_REQUIRE_KERNELS")
    return extensions


plugins = [f"tokfw_plugins.{name}" for name in find_packages("plugins")]
setup(
    packages=[*find_packages(include=["tokfw", "tokfw.*"]), "tokfw_plugins", *plugins],
    package_dir={"tokfw": "tokfw", "tokfw_plugins": "plugins"},
    ext_modules=kernels(),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
