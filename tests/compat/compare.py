#!/usr/bin/env python3
"""compare.py BUILD RELEASE LIST [--record]: runs a release's list of commands, and compares the answers with its own.

Each line of released/RELEASE/commands/LIST.txt is a shell command. They run in order, in a new folder that holds the
inputs and that release's files, on the stand-in driver and NVRTC. A command's answer is its exit status and, if it
prints JSON, the values of the keys in ALWAYS. A comment that starts with `# same:` adds to that:

- `keys`: every JSON key, with the type of its value.
- `stored`: the values of the keys in STORED, which come from a database.
- `text`: all that it prints.
- any other word: the value of that JSON key, such as `template` or `config.block_x`.

An answer may gain keys, and a problem or a config may gain settings. With --record, BUILD is a build of the release.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ALWAYS = {"problem", "match", "label", "line", "ok", "gpu.name", "gpu_name", "overall.count", "labels.count"}
STORED = {"template", "config", "race", "database", "spread", "samples", "tuned_at", "ratio", "partial"}
# The keys of these objects are the names of templates and parameters, which are free to change.
OPEN_OBJECTS = {"config", "centre", "differences", "also_changed", "parameters", "templates"}
TYPES = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number", float: "number"}


def walk(value, path=()):
    """Yields every value with its path. The items of a list share the list's path."""
    if path:
        yield ".".join(path), value
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            for key, child in item.items():
                yield from walk(child, (*path, key))


def as_settings(value):
    return " ".join(as_settings(each) if isinstance(each, dict) else f"{key}={each}" for key, each in value.items())


def answer_of(ending, same):
    answer = {"status": [ending.returncode]}
    if "text" in same:
        return answer | {"text": ending.stdout.splitlines()}
    try:
        document = json.loads(ending.stdout)
    except json.JSONDecodeError:
        return answer
    names = ALWAYS | same | (STORED if "stored" in same else set())
    keys = set()
    for path, value in walk(document):
        if path in names or path.partition(".")[2] in names:
            answer.setdefault(path, []).append(as_settings(value) if isinstance(value, dict) else value)
        if OPEN_OBJECTS.isdisjoint(path.split(".")[:-1]):
            keys |= {path} if value is None else {path, f"{path}:{TYPES[type(value)]}"}
    return answer | ({"keys": sorted(keys)} if "keys" in same else {})


def agrees(path, released, today):
    if path.endswith(("problem", "config")):
        return set(released.split()) <= set(today.split())
    return released == today


def differences(released, today):
    for path, values in released.items():
        found = today.get(path, [])
        if path == "keys":
            yield from (f"the JSON lacks {key}" for key in values if key not in found)
        elif len(found) != len(values):
            yield f"{path} was {values}, and is {found}"
        else:
            pairs = zip(values, found, strict=True)
            yield from (f"{path} was {old!r}, and is {new!r}" for old, new in pairs if not agrees(path, old, new))


def run_list(build, release, name):
    """Yields each command with its answer and its messages."""
    with tempfile.TemporaryDirectory() as folder:
        for file in [*HERE.glob("inputs/*"), *release.glob("files/*")]:
            shutil.copyfile(file, Path(folder, file.name))
        environment = {
            "PATH": f"{build}/bin:{os.environ['PATH']}",
            "HOME": folder,
            "BUILD": str(build),
            "LD_LIBRARY_PATH": f"{build}/stand-in:{os.environ.get('LD_LIBRARY_PATH', '')}",
            "AUTOTUNE_NVRTC": f"{build}/stand-in/libcuda.so.1",
            "AUTOTUNE_SHIPPED": "",
        }
        for line in (release / "commands" / f"{name}.txt").read_text("utf-8").splitlines():
            if not line or line.startswith("#"):
                continue
            shell = ["bash", "-o", "pipefail", "-c", line]
            ending = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
            yield line, answer_of(ending, set(line.partition("# same:")[2].split())), ending.stderr


def main(build, version, name, *options):
    release = HERE / "released" / version
    answers = release / "answers" / f"{name}.jsonl"
    results = list(run_list(Path(build).resolve(), release, name))
    if options == ("--record",):
        lines = [json.dumps([line, answer], separators=(",", ":")) + "\n" for line, answer, _ in results]
        answers.write_text("".join(lines))
        for line, answer, messages in results:
            if answer["status"] != [0]:
                print(f"$ {line}\n  status {answer['status'][0]}: {messages.strip()[-200:]}")
        return 0

    recorded = [json.loads(line) for line in answers.read_text().splitlines()]
    if [line for line, _ in recorded] != [line for line, _, _ in results]:
        sys.exit(f"{name}.txt has changed since its answers were recorded; run tests/compat/record")
    failures = 0
    for (line, today, messages), (_, released) in zip(results, recorded, strict=True):
        if found := list(differences(released, today)):
            failures += 1
            print(f"$ {line}", *found, *messages.splitlines()[-5:], sep="\n  ")
    print(f"{len(results) - failures} of {len(results)} commands answer as in release {version}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
