"""A command's flags, made from its spec."""

import glob
import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from metatd.api.specs import TableOutputSettings
from metatd.api.urls import run_and_close_inputs
from metatd.core.settings import NO_DEFAULT, Argument, Setting, settings_of
from metatd.io.databases.urls import without_urls
from metatd.io.files import STANDARD_STREAM
from metatd.io.sources import FileName

MORE = "More options"
# In this order, after a command's main flags.
_PANELS = (
    MORE,
    "Review",
    "Running",
    "Answers",
    "Studies",
    "Documents",
    "The code list",
    "A coding index",
    "A new edition",
    "Training",
    "The papers' methods and solvers",
)


class _WithoutTypes:
    """Typer would show a Python type, such as <bool>, beside each switch and argument."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if isinstance(parameter, TyperArgument) or parameter.metavar is None:
                vars(parameter)["display_type_rich"] = lambda ctx: None
        return parameters


class PlainCommand(_WithoutTypes, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if isinstance(message := vars(error).get("message"), str):  # It may quote a password.
                vars(error)["message"] = without_urls(message)
            raise


class PlainGroup(_WithoutTypes, TyperGroup):
    pass


def panel_of(setting: Setting, spec_class: Any) -> str | None:
    """None for the arguments and the main flags, which come first."""
    is_main = setting.name in spec_class.MAIN_FLAGS or not spec_class.MAIN_FLAGS
    return None if is_main or isinstance(setting, Argument) else setting.panel or MORE


def settings_in_order(spec_class: Any) -> list[Setting]:
    def position(setting: Setting) -> tuple[int, int]:
        if panel := panel_of(setting, spec_class):
            return 2, _PANELS.index(panel)
        if setting.name in spec_class.MAIN_FLAGS:
            return 1, spec_class.MAIN_FLAGS.index(setting.name)
        return 0, 0

    return sorted(settings_of(spec_class).values(), key=position)


def _parameter(setting: Setting, spec_class: Any) -> inspect.Parameter:
    """As Typer declares it."""
    info: Any
    if isinstance(setting, Argument):
        info = typer.Argument(metavar=setting.metavar, help=setting.help, show_default=False)
    else:
        info = typer.Option(
            *setting.all_flags,
            help=setting.description,
            metavar=None if setting.kind is bool else setting.metavar,
            rich_help_panel=panel_of(setting, spec_class),
            hidden=setting.panel in spec_class.HIDDEN_PANELS,
            show_default=False,
            autocompletion=(lambda: list(setting.choices)) if setting.choices else None,
        )
    kind: Any = str if setting.is_number_list else setting.kind
    if setting.repeatable:
        kind = list[kind]
    default = setting.default
    if setting.required or default is NO_DEFAULT:
        default = NO_DEFAULT
    elif type(default) is not kind:  # Such as (), which cannot be typed.
        default = None
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind | None if default is None else kind, info],
    )


def _value(setting: Setting, typed: Any) -> Any:
    if setting.is_number_list:
        return setting.parsed(typed, ",")
    if not setting.is_file:
        return typed
    if not setting.repeatable:
        return FileName(typed)
    paths = typed
    if os.name == "nt":  # Its shells leave wildcards to the program.
        paths = []
        for path in typed:
            pattern = glob.escape(path).replace("[*]", "*").replace("[?]", "?")
            paths += sorted(glob.glob(pattern)) or [path]  # noqa: PTH207
    return list(map(FileName, paths))


def typer_command(spec_class: Any, run: Callable[[Any], object]) -> Callable[..., None]:
    """A function with a parameter for each setting. It passes on only those that were typed."""
    settings = settings_in_order(spec_class)

    def command(context: typer.Context, **values: Any) -> None:
        given = {}
        for setting in settings:
            source = context.get_parameter_source(setting.name)
            if (
                source is not None
                and source.name != "DEFAULT"
                and values[setting.name] not in (None, [])
            ):
                given[setting.name] = _value(setting, values[setting.name])
        if issubclass(spec_class, TableOutputSettings):  # Python gets the table back instead.
            given.setdefault("output", STANDARD_STREAM)
        run_and_close_inputs(run, spec_class(**given))

    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    parameters = [context, *(_parameter(setting, spec_class) for setting in settings)]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
