"""The options that say how to read the input, declared once for every command that reads documents."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

_OPTIONS = {
    "text": (list[str], "COL", "The column of text; repeat it to join several."),
    "id": (str, "COL", "The column of document ids."),
    "date": (str, "COL", "The column of dates."),
    "sheet": (str, "NAME|N", "The sheet of a workbook, by name or by number from 1."),
    "format": (str, "SUFFIX", "The input's format, such as csv or mbox, if its name does not tell."),
    "encoding": (str, "NAME", "The input's encoding, such as cp1252, if it is misjudged."),
    "separator": (str, "CHAR", 'What separates cells, such as ";" or tab, if it is misjudged.'),
    "header": (bool, None, "Whether a table has a header, if that is misjudged."),
    "date_order": (str, "dmy|mdy", "Whether the day or the month comes first in dates."),
}


def with_reading_options(command: Callable[..., None], but: tuple[str, ...] = ()) -> Callable[..., None]:
    """Give a command all `but` some of these options, after its own. They reach it as its `**reading`."""
    signature = inspect.signature(command)
    parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    for name, (kind, metavar, help) in _OPTIONS.items():
        if name in but:
            continue
        flag = "--" + name.replace("_", "-") + f"/--no-{name}" * (kind is bool)
        annotation: Any = Annotated[kind | None, Option(flag, metavar=metavar, help=help)]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__dict__["__signature__"] = signature.replace(parameters=parameters)
    return command
