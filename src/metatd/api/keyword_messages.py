"""Messages for a Python caller, who types `back_off=True` where the message says `--back-off`."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import ParamSpec, TypeVar

from metatd.core.errors import MetatdError
from metatd.core.messages import message_translator
from metatd.core.settings import Setting

Keywords = ParamSpec("Keywords")
Result = TypeVar("Result")

_QUOTED = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")"""
_FLAG = r"(?<![\w/.-])(?:--[a-z][a-z-]*|-o\b)"
# A user's own text stands in quotes, and is matched first so that it stays as it is.
_FLAG_AND_WORD = re.compile(
    rf"{_QUOTED}|(?P<flag>{_FLAG})(?P<word> (?:{_QUOTED}|\w(?:[\w.-]*\w)?))?"
)
_COMMAND = re.compile(r"\bmetatd (audit|calibrate|check|merge|migrate|serve|train)\b")
_SIDE_BY_SIDE = re.compile(rf"\b(\w+)=(\[[^\]]*\]|{_QUOTED}) (\w+)=({_QUOTED})")


def _keyword_for(match: re.Match[str], settings: Mapping[str, Setting], prefix: str) -> str:
    flag = match["flag"]
    if flag is None:
        return match[0]
    word = match["word"] or ""
    name = flag.removeprefix(prefix).removeprefix("--").replace("-", "_")
    is_own = name in settings or any(flag in one.all_flags for one in settings.values())
    if not is_own:  # The message may advise on how to train.
        from metatd.training.options import OPTIONS

        settings = {**OPTIONS, **settings}
    for setting in settings.values():
        for flags in setting.all_flags:
            on, _, off = flags.partition("/")
            if flag in (on, off):
                name = setting.name
                if setting.kind is bool:
                    return f"{name}={flag == on}{word}"

    value = word.strip()
    if value.startswith(("'", '"')):
        return f"{name}={value}"
    # A line of advice is a run of flags and their values, and then a comment.
    is_in_advice = match.string.startswith((" --", "  #"), match.end())
    if value and (is_in_advice or (name in settings and value in settings[name].choices)):
        return f"{name}={value!r}"
    if value.isupper() or value[:1].isdigit():
        return f"{name}={value}"
    return f"{name}={word}"


def _joined(match: re.Match[str]) -> str:
    """Python has commas between its keywords, and a list in place of a repeated flag."""
    first_name, first, second_name, second = match.groups()
    if first_name == second_name:
        return f"{first_name}=[{first.strip('[]')}, {second}]"
    return f"{first_name}={first}, {second_name}={second}"


def in_keywords(message: str, settings: Mapping[str, Setting], prefix: str = "--") -> str:
    """`prefix` is what the flags start with, and the keywords lack."""
    message = _FLAG_AND_WORD.sub(lambda match: _keyword_for(match, settings, prefix), message)
    count = 1
    while count:
        message, count = _SIDE_BY_SIDE.subn(_joined, message, count=1)
    return _COMMAND.sub(r"metatd.\1", message)


def with_keyword_messages(
    function: Callable[Keywords, Result], settings: Mapping[str, Setting], prefix: str = "--"
) -> Callable[Keywords, Result]:
    """Translates the function's errors and its log messages."""
    translate = functools.partial(in_keywords, settings=settings, prefix=prefix)

    @functools.wraps(function)
    def translating(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
        token = message_translator.set(translate)
        try:
            return function(*arguments, **keywords)
        except MetatdError as error:
            error.args = (translate(str(error)),)
            raise
        finally:
            message_translator.reset(token)

    return translating
