"""What turns a spec and the function that runs it into a public Python function."""

import dataclasses
import functools
import inspect
import json
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, ParamSpec, Self, TypeVar, get_args

from metatd.api.keyword_messages import in_keywords, with_keyword_messages
from metatd.api.urls import parse_urls, run_and_close_inputs
from metatd.core.settings import settings_of

Keywords = ParamSpec("Keywords")
AnySpec = TypeVar("AnySpec", bound="Spec")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Spec:
    """The settings of one command. Its docstring is the Python function's.

    A setting that was not given has its default, and `given` tells the two apart. Only a given
    setting overrides what a model remembers.
    """

    MAIN_FLAGS: ClassVar[tuple[str, ...]] = ()  # The settings that --help shows first.
    HIDDEN_PANELS: ClassVar[tuple[str, ...]] = ()  # Those that --help leaves out.

    def __new__(cls, *_: Any, **keywords: Any) -> Self:
        spec = super().__new__(cls)
        vars(spec)["_given"] = keywords
        return spec

    def __post_init__(self) -> None:
        parse_urls(self)

    @property
    def given(self) -> Mapping[str, Any]:
        """The keywords that the caller gave, with their values."""
        return vars(self)["_given"]  # type: ignore[no-any-return]


def command(
    spec_class: Callable[Keywords, AnySpec], method_of: str = ""
) -> Callable[[Callable[[AnySpec], Result]], Callable[Keywords, Result]]:
    """Makes a function of a spec into one that takes the spec's fields as its arguments.

    For a method, `method_of` names its class, and the object is the spec's first field.
    """
    settings = settings_of(spec_class)

    def decorate(run: Callable[[AnySpec], Result]) -> Callable[Keywords, Result]:
        @functools.wraps(run, assigned=["__module__", "__name__", "__qualname__"], updated=())
        def function(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            if not keywords.keys() <= names:
                unknown = min(keywords.keys() - names)
                raise TypeError(f"{run.__name__}() got an unexpected keyword argument {unknown!r}")
            if len(arguments) > most_positional:
                raise TypeError(f"{run.__name__}() takes its settings by keyword")
            return run_and_close_inputs(run, spec_class(*arguments, **keywords))

        parameters = _parameters(spec_class)
        names = {parameter.name for parameter in parameters}
        most_positional = sum(one.kind != one.KEYWORD_ONLY for one in parameters)
        lines = [inspect.cleandoc(spec_class.__doc__ or ""), "", "Settings:"]
        for setting in settings.values():
            line = f"{setting.name}: {in_keywords(setting.description, settings)}"
            lines += textwrap.wrap(line, 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
        if method_of:
            parameters[0] = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
            function.__qualname__ = f"{method_of}.{run.__name__}"
        function.__doc__ = "\n".join(lines)
        returned = run.__annotations__["return"]
        vars(function)["__signature__"] = inspect.Signature(parameters, return_annotation=returned)
        return with_keyword_messages(function, settings)

    return decorate


def _parameters(spec_class: Any) -> list[inspect.Parameter]:
    """The spec's own, with plain types in place of the annotations that hold the settings."""
    parameters = []
    for field in sorted(dataclasses.fields(spec_class), key=lambda field: field.kw_only is True):
        parameter = inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY
            if field.kw_only
            else inspect.Parameter.POSITIONAL_OR_KEYWORD,
            annotation=get_args(field.type)[0]
            if hasattr(field.type, "__metadata__")
            else field.type,
        )
        if field.default is not dataclasses.MISSING:
            parameter = parameter.replace(default=field.default)
        parameters.append(parameter)
    return parameters


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)
