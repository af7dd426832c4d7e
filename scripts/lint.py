"""Checks or formats the project's C++, CUDA and Python files. Run from the checkout's root."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CPP_SUFFIXES = {".h", ".cc", ".cu", ".cuh"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def git_files(command: str, *arguments: str) -> set[Path]:
    names = output_of("git", command, "-z", *arguments).split("\0")
    return {Path(name) for name in names if Path(name).is_file()}


def git_commit(*arguments: str) -> str | None:
    result = subprocess.run(["git", *arguments], capture_output=True, text=True)
    return result.stdout.strip() if result.returncode == 0 else None


def all_files() -> set[Path]:
    return git_files("ls-files", "--cached", "--others", "--exclude-standard")


def changed_files() -> set[Path]:
    """What differs from origin/main or, if no commit does, from before the last commit."""
    base = git_commit("merge-base", "HEAD", "origin/main")
    if base is None or base == git_commit("rev-parse", "HEAD"):
        base = git_commit("rev-parse", "--verify", "HEAD~1")
    if base is None:
        return all_files()
    return git_files("diff", "--name-only", base) | git_files("ls-files", "--others", "--exclude-standard")


def includes_by_source(build: Path) -> dict[Path, set[Path]]:
    """The project's files that each source includes, directly or not, as the last build recorded them."""
    root = Path.cwd()
    known = all_files()
    includes = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        paths = (Path(os.path.normpath(root / build / line.strip())) for line in record.splitlines()[1:])
        files = [path.relative_to(root) for path in paths if path.is_relative_to(root)]
        if files and files[0] in known:
            includes[files[0]] = set(files[1:])
    return includes


def sources_to_tidy(files: list[Path], build: Path) -> list[Path]:
    """The sources among `files`, and for each header that none of them includes, one that does."""
    sources = [file for file in files if file.suffix == ".cc"]
    includes = includes_by_source(build)
    for header in (file for file in files if file.suffix == ".h"):
        users = sorted(source for source in includes if header in includes[source])
        if users and not set(users) & set(sources):
            twin = header.with_suffix(".cc")
            sources.append(twin if twin in users else users[0])
    return sources


def tidy(source: Path, build: Path) -> bool:
    # The compile commands are GCC's, and Clang's own warnings are not the subject here.
    command: list[str | Path] = ["clang-tidy", "-p", build, "--quiet", "--extra-arg=-w", source]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"clang-tidy {source}\n{result.stdout}", flush=True)
    return result.returncode == 0


def tidy_all(sources: list[Path], build: Path) -> bool:
    print(f"clang-tidy: {len(sources)} files", flush=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))) as pool:
        results = list(pool.map(lambda source: tidy(source, build), sources))
    return all(results)


def run(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files]).returncode == 0


def is_test(file: Path) -> bool:
    return file.parts[0] == "tests"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="a folder with a complete build")
    parser.add_argument("--changed", action="store_true", help="only the files that changed")
    parser.add_argument("--format", action="store_true", help="rewrite the files instead of checking them")
    options = parser.parse_args()

    files = sorted(changed_files() if options.changed else all_files())
    cpp = [file for file in files if file.suffix in CPP_SUFFIXES]
    python = [file for file in files if file.suffix == ".py"]
    ruff = [sys.executable, "-m", "ruff"]
    if options.format:
        results = {
            "clang-format": run(["clang-format", "-i"], cpp),
            "ruff check": run([*ruff, "check", "--select", "I", "--fix"], python),
            "ruff format": run([*ruff, "format"], python),
        }
    else:
        results = {
            "clang-format": run(["clang-format", "--dry-run", "--Werror"], cpp),
            "ruff check": run([*ruff, "check"], python),
            "ruff format": run([*ruff, "format", "--check"], python),
            "mypy": run([sys.executable, "-m", "mypy"], [file for file in python if not is_test(file)]),
            "clang-tidy": tidy_all(sources_to_tidy(cpp, options.build), options.build),
        }
    failed = [tool for tool, passed in results.items() if not passed]
    print(f"Failed: {', '.join(failed)}" if failed else f"Clean: {len(cpp) + len(python)} files")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
