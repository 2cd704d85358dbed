"""Dataclasses whose fields each carry their help, their text parser and their check."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from deeplab_matting.errors import InputError

Text = str | Sequence[str]  # as a command line or a form gives it: once, or repeated


@dataclasses.dataclass(frozen=True)
class Setting:
    """What one option needs in order to be a flag and a form's field."""

    help: str
    parse: Callable[[str], Any] = str  # raises InputError, and never opens a file
    check: Callable[[Any], object] = lambda value: None  # of any value but the default
    repeated: bool = False  # if so, the field is a tuple of parsed values
    for_matter: bool = False  # whether it is a keyword of `Matter.__call__`

    def field(self, default: Any = None) -> Any:
        """A dataclass field that carries this setting."""
        return dataclasses.field(default=default, metadata={"setting": self})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Subclasses declare each field as `Setting(...).field(default)`."""

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            _naming(name, self.described()[name].check, value)

    @classmethod
    def described(cls) -> dict[str, Setting]:
        """Each field's `Setting`, by its name and in order."""
        return {field.name: field.metadata["setting"] for field in dataclasses.fields(cls)}

    @classmethod
    def parse(cls, texts: Mapping[str, Text], **values: Any) -> Self:
        """From text by name, which may be a stranger's, and from `values` that need no parsing.

        Empty text counts as absent.
        """
        settings = cls.described()
        for name, text in texts.items():
            if name not in settings:
                raise InputError(f"Unknown option {name!r}; choose from {', '.join(settings)}.")
            setting = settings[name]
            parts = filter(None, [text] if isinstance(text, str) else text)
            parsed = tuple(_naming(name, setting.parse, part) for part in parts)
            if len(parsed) > 1 and not setting.repeated:
                raise InputError(f"--{name} is given {len(parsed)} times; give it once.")
            if parsed:
                values[name] = parsed if setting.repeated else parsed[0]
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        pairs = [(field, getattr(self, field.name)) for field in dataclasses.fields(self)]
        return {field.name: value for field, value in pairs if value != field.default}


def number(text: str) -> float:
    """A finite float; "nan" and "inf" are refused."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{text!r} is not a number; write one such as 2 or 0.1.")


def whole_numbers(example: str) -> Callable[[str], tuple[int, ...]]:
    """A parser of as many numbers as `example` has, such as "1000x1000" or "10,20"."""
    separator = "[,xX\u00d7]"

    def parse(text: str) -> tuple[int, ...]:
        parts = [part.strip() for part in re.split(separator, text)]
        is_whole = all(re.fullmatch(r"-?[0-9]{1,9}", part) for part in parts)
        if not is_whole or len(parts) != len(re.split(separator, example)):
            raise InputError(f"{text!r} is not understood; write it like {example}.")
        return tuple(map(int, parts))

    return parse


def whole_number(text: str) -> int:
    return whole_numbers("90")(text)[0]


def switch(text: str) -> bool:
    """True or false, in any of the words that flags and forms use for them."""
    if text.lower() not in ("true", "1", "on", "yes", "false", "0", "off", "no"):
        raise InputError(f"{text!r} is neither true nor false; give one of them.")
    return text.lower() in ("true", "1", "on", "yes")


def not_negative(value: float) -> None:
    if value < 0:
        raise InputError(f"{value:g} is negative; give 0 or more.")


def _naming(name: str, function: Callable[[Any], Any], argument: object) -> Any:
    try:
        return function(argument)
    except InputError as error:
        raise InputError(f"--{name}: {error}") from None
