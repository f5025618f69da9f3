"""Groups of settings, which a config or a manifest fills in and which check themselves."""

import dataclasses
import math
import typing
from collections.abc import Mapping
from types import NoneType
from typing import Any, Self

from qfsum_plugin.errors import QfsumError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}


class Settings:
    """The base of a frozen dataclass whose fields are JSON's plain values.

    AllenNLP builds any argument whose class has `from_params`, so these need not import it.
    """

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        cls.check_params(params)
        return cls(**params)

    @classmethod
    def check_params(cls, params: Mapping[str, Any]) -> None:
        """Refuse an unknown name, and a value of the wrong type."""
        place = getattr(params, "history", "")  # Such as "model.layout."
        kinds = {each.name: each.type for each in dataclasses.fields(cls) if each.repr}  # type: ignore[arg-type]
        if not isinstance(params, Mapping):
            raise QfsumError(f"expected an object with some of {', '.join(kinds)}, not {params!r}")
        for name, value in params.items():
            if name not in kinds:
                known = ", ".join(kinds)
                raise QfsumError(f"unknown setting '{place}{name}'; the choices are {known}")
            _check_kind(place + name, value, typing.get_args(kinds[name]) or (kinds[name],))

    def differences(self, other: Settings) -> list[str]:
        """The names of the fields whose values differ."""
        return [name for name, value in vars(self).items() if value != getattr(other, name)]

    def check_range(self, *names: str, least: float = 0, most: float = math.inf) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                bounds = f"{least} or more" if most == math.inf else f"from {least} to {most}"
                raise QfsumError(f"'{name}' must be {bounds}, not {value!r}")


def _check_kind(name: str, value: object, kinds: tuple[Any, ...]) -> None:
    # Exact types, since Python counts true as a whole number.
    if type(value) not in kinds and not (type(value) is int and float in kinds):
        expected = " or ".join(_KINDS[kind] for kind in kinds if kind is not NoneType)
        raise QfsumError(f"'{name}' must be {expected}, not {value!r:.60}")
