"""Runs other projects' tests and libraries on tokfw's integrations, and lists what fails.

    python scripts/outside/run.py [SUITE...] [--work FOLDER] [-k EXPRESSION]

Run it with a Python that has tokfw. It makes an environment of its own, and fetches the tests from the
source archives of those projects. Each suite runs once on the library that it was written for, and only the
tests that pass there count. It exits with 0 if the failures are all in `known_failures.txt`.
"""

import argparse
import os
import shutil
import site
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
TORCH = "torch==2.13.0"
WITH_TESTS = {"transformers": "5.27.1", "tokenizers": "0.23.3", "tiktoken": "0.14.0"}
LIBRARIES = [
    "llguidance==1.9.1",
    "trl==1.20.0",
    "sentence-transformers==6.3.0",
    "langchain-text-splitters==1.2.0",
]
TOOLS = [
    "apache-tvm-ffi",
    "hypothesis",
    "parameterized",
    "protobuf",
    "pytest",
    "pytest-asyncio",
    "sentencepiece",
]
# On Linux it asks for triton, which only a GPU needs.
WITHOUT_DEPENDENCIES = "xgrammar==0.2.9"
MODELS = [
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "openai-community/gpt2",
]
MODEL_WITH_WEIGHTS = "sentence-transformers/all-MiniLM-L6-v2"

# For each suite: the folder to run in, its tests, and the ways in which tokfw stands in. See `stand_ins.py`.
SUITES = {
    "transformers": ("transformers", ["tests/test_common_on_models.py"], ["patch", "TokfwTokenizer"]),
    "tokenizers": ("tokenizers/bindings/python", ["tests/bindings", "tests/implementations"], ["tokenizers"]),
    "tiktoken": ("tiktoken", ["tests"], ["tiktoken"]),
    "programs": (".", ["test_programs.py"], ["patch", "TokfwTokenizer"]),
}


def prepare(work: Path) -> Path:
    """Installs and fetches what the suites need, once. Returns the environment's Python."""
    home = work / "environment"
    python = Path(sysconfig.get_path("scripts", "venv", {"base": home}), "python")
    pinned = [f"{name}=={version}" for name, version in WITH_TESTS.items()]
    stamp, wanted = work / "prepared", repr([TORCH, pinned, LIBRARIES, TOOLS, WITHOUT_DEPENDENCIES, MODELS])
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        # torch comes first and alone, or another package would bring a build for CUDA of several GB.
        for packages in (
            [TORCH],
            [TORCH, *pinned, *LIBRARIES, *TOOLS, "unearth"],
            ["--no-deps", WITHOUT_DEPENDENCIES],
        ):
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *packages], check=True)
        for name, version in WITH_TESTS.items():
            fetch_source(python, name, version, work)
        fetch_models()
        stamp.write_text(wanted)
    # tokfw, with its compiled kernels, comes from the environment that runs this script.
    packages_folder = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    lines = [f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages()]
    (packages_folder / "tokfw-outer.pth").write_text("".join(lines))
    shutil.copy(HERE / "test_common_on_models.py", work / "transformers" / "tests")
    shutil.copy(HERE / "test_programs.py", work)
    return python


def fetch_source(python: Path, name: str, version: str, work: Path) -> None:
    # pip would run the project's build to download its source. unearth only downloads it.
    command = [python, "-m", "unearth", "--no-binary", "--download", work / "archives", f"{name}=={version}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    shutil.unpack_archive(work / "archives" / f"{name}-{version}.tar.gz", work, filter="data")
    shutil.rmtree(work / name, ignore_errors=True)
    (work / f"{name}-{version}").rename(work / name)
    shutil.rmtree(work / name / name, ignore_errors=True)  # the unbuilt package would hide the installed one
    if name == "transformers":  # its archive lacks these two, and any text will do
        (work / name / "tests" / "__init__.py").touch()
        (work / name / "tests" / "fixtures").mkdir(exist_ok=True)
        shutil.copy(HERE.parents[1] / "README.md", work / name / "tests" / "fixtures" / "sample_text.txt")


def fetch_models() -> None:
    from huggingface_hub import snapshot_download

    small_files = ["*.json", "*.txt", "*.model", "*.jinja"]
    for name in MODELS:
        snapshot_download(name, allow_patterns=small_files, ignore_patterns=["*/*"])
    snapshot_download(MODEL_WITH_WEIGHTS, allow_patterns=[*small_files, "model.safetensors"])


def outcomes(python: Path, work: Path, suite: str, stand_in: str, selection: str) -> dict[str, bool | None]:
    """Whether each test passed, or None if it never reached tokfw. The reference runs only once."""
    folder, tests, _ = SUITES[suite]
    report = work / "reports" / f"{suite}-{stand_in}{'-part' * bool(selection)}.xml"
    if stand_in != "reference" or selection or not report.exists():
        report.parent.mkdir(exist_ok=True)
        report.unlink(missing_ok=True)
        options = ["-p", "stand_ins", f"--stand-in={stand_in}", f"--junitxml={report}", "-k", selection]
        options += ["-c", os.devnull, "--rootdir=.", "-p", "no:cacheprovider", "--tb=short"]
        env = os.environ | {"PYTHONPATH": str(HERE), "HF_HUB_OFFLINE": "1"}
        with open(report.with_suffix(".log"), "w") as log:
            command = [python, "-P", "-m", "pytest", *options, *tests]
            subprocess.run(command, cwd=work / folder, env=env, stdout=log, stderr=log, check=False)
    results: dict[str, bool | None] = {}
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname', '').rpartition('.')[2]}::{case.get('name')}"
        passed = results.get(name, True) and all(
            case.find(tag) is None for tag in ("failure", "error", "skipped")
        )
        is_unrelated = passed and case.find("properties/property[@name='unrelated']") is not None
        results[name] = None if is_unrelated else passed
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; by default all")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache" / "tokfw-outside")
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="selects tests, as in pytest")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"there is no suite {min(unknown)}")
    work = arguments.work.resolve()
    python, is_as_known = prepare(work), True
    known = (HERE / "known_failures.txt").read_text().splitlines()
    for suite in arguments.suites or SUITES:
        reference = outcomes(python, work, suite, "reference", arguments.k)
        for stand_in in SUITES[suite][2]:
            ours = outcomes(python, work, suite, stand_in, arguments.k)
            counted = [name for name in reference if reference[name] and ours.get(name, False) is not None]
            failed = [f"{stand_in} {name}" for name in counted if not ours.get(name)]
            print(f"{suite}, {stand_in}: {len(counted) - len(failed)} of {len(counted)} pass", flush=True)
            for name in failed:
                print(f"    {'known' if name in known else 'NEW'}: {name}")
            is_as_known &= bool(counted) and set(failed) <= set(known)
    print(f"The logs are in {work / 'reports'}.")
    sys.exit(0 if is_as_known else 1)


if __name__ == "__main__":
    main()
