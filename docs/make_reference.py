"""Writes docs/reference.md from the commands' specs. Run it with: python3 run.py reference"""

from collections import defaultdict
from pathlib import Path
from pkgutil import resolve_name

import metatd
from metatd.cli.commands import COMMANDS
from metatd.cli.flags import settings_in_order
from metatd.cli.parser import summary_of
from metatd.core.settings import Argument

PAGE = Path(__file__).with_name("reference.md")

INTRODUCTION = """\
# Reference

This page is made from the commands' own declarations, by `python3 run.py reference`.

Each command is a Python function of the same name. `predict`, `classify` and `info` are methods of
`Model`. Each flag is a keyword with underscores, so `--back-off` is `back_off=True`. A repeatable
flag takes a list, and most settings that name a file also take a data frame.

A model remembers its columns, and flags override them. An option that does not apply to the chosen
method gives a warning. Results go to standard output, and progress and warnings to standard error.
In Python, those go to the `metatd` logger.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 2 | A problem with the input. In Python it is an `InputError`. |
| 130, 143 | Stopped by Ctrl-C, or by SIGTERM |
| 1 | A fault of metatd's, or a lack of memory |
"""

PYTHON_NAMES = """\
## Other Python names

`metatd.__all__` and `metatd.estimator.HierarchicalClassifier` are public, and typed. All else is private.

| Name | Job |
|---|---|
| `Project(folder)` | A [project](project.md). Its methods are the `project` commands. |
| `load(path)`, `Model.save(path)` | Opens and writes a model file |
| `Model.explain(text, top=1)` | A dict of reasons for each suggestion |
| `Model.predict_frame(data, ...)`, `spark.predict(model, frame, ...)` | `predict`'s table as [a data frame](systems.md#data-frames) |
| `Model.read_rules(rules)` | Reads rules once, for many calls of `predict` |
| `Model.taxonomy` | The model's classes |
| `read_taxonomy(source, *more)` | Reads a code list. `--taxonomy-layout` is `layout=` here, and so on. |
| `Taxonomy` | `ids`, `name(id)`, `parents(id)`, `children(id)`, `uri(id)`, `notation(id)`, `names_by_language(id)`, `len()` and `in` |
| `Prediction` | `labels`, `suggestions`, `status`, `review`, `backed_off`, `source` and `to_dict()` |
| `Suggestion` | `id`, `name` and `score` |
| `MetatdError` | The base of `InputError` (a `ValueError`), its subclasses `ModelFileError` and `UnclearTaxonomyError`, and `MissingExtraError` |
"""  # noqa: E501


def row(setting):
    flags = ", ".join(setting.all_flags).replace("/", ", ")
    value = "" if setting.kind is bool else f" {setting.metavar}"
    description = setting.description.replace("|", "\\|")
    return f"| `{flags}{value}` | {description} |"


def table(settings):
    return "\n".join(["| Flag | Meaning |", "|---|---|", *map(row, settings), ""])


def usage(name, arguments):
    words = [f"{one.metavar}..." if one.repeatable else one.metavar for one in arguments]
    function = f"Model.{name}" if hasattr(metatd.Model, name) else f"metatd.{name}"
    if name.startswith("project "):
        function = f"Project.{name.split()[1].replace('-', '_')}"
    return f"`{' '.join(['metatd', name, *words])}`, or `{function}`."


def page():
    specs = {name: resolve_name(f"metatd.{command.spec}") for name, command in COMMANDS.items()}
    users = defaultdict(list)  # By a flag's row: the commands that have it.
    for name, spec in specs.items():
        for setting in settings_in_order(spec):
            users[row(setting)].append(name)

    sections = [INTRODUCTION]
    shared = defaultdict(dict)  # By a group's title: its settings.
    for name, spec in specs.items():
        settings = settings_in_order(spec)
        arguments = [setting for setting in settings if isinstance(setting, Argument)]
        flags = [setting for setting in settings if setting not in arguments]
        particular = [setting for setting in flags if len(users[row(setting)]) == 1]
        for setting in flags:
            if setting not in particular:
                shared[setting.panel or "Files and running"][row(setting)] = setting
        sections.append(f"## {name}\n\n{usage(name, arguments)} {summary_of(spec)}\n")
        if particular:
            sections.append(table(particular))

    sections.append("## Flags that commands share\n")
    for title, settings in shared.items():
        by_commands = defaultdict(list)
        for line, setting in settings.items():
            by_commands[", ".join(users[line])].append(setting)
        sections.append(f"### {title}\n")
        if len(by_commands) > 4:
            lines = [f"{line} {', '.join(users[line])} |" for line in settings]
            sections.append("\n".join(["| Flag | Meaning | For |", "|---|---|---|", *lines, ""]))
            continue
        for commands, group in by_commands.items():
            sections += [f"For {commands}:\n", table(group)]
    return "\n".join([*sections, PYTHON_NAMES])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
