"""The commands that the program hands to Python, with their options already parsed."""

import sys
import warnings
from collections import defaultdict

from chasm.errors import Error, UsageError
from chasm.study import Study

Options = dict[str, list[str]]


def last(options: Options, name: str) -> str | None:
    return options[name][-1] if options[name] else None


def associate(options: Options) -> None:
    study = Study(options["STUDY"][0])
    found = study.associate(
        last(options, "--outcome"),
        time=last(options, "--time"),
        positive=last(options, "--positive"),
        site=last(options, "--site"),
        columns=[name for names in options["--columns"] for name in names.split(",")] or None,
        output=last(options, "--output"),
    )
    print(*found.verdict, sep="\n")
    print(f"\nResults are in {last(options, '--output') or study.folder}")


def export(options: Options) -> None:
    paths = Study(options["ARTIFACT"][0]).export(
        "seg" if last(options, "--format") == "seg" else "rtstruct",
        last(options, "--output"),
        source=last(options, "--source"),
        force=bool(options["--force"]),
    )
    print(*paths, sep="\n")
    print("note: these files name the patient, as their series do", file=sys.stderr)


def main() -> None:
    command, *words = sys.argv[1:]
    options: Options = defaultdict(list)
    for name, value in zip(words[::2], words[1::2], strict=True):
        options[name].append(value)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"
    try:
        {"associate": associate, "export": export}[command](options)
    except (Error, OSError) as error:
        for line in str(error).splitlines():
            print(f"error: {line}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
