"""Reading a config: overrides that reach everywhere, and its errors without a traceback."""

from typing import Any


def adjust(params: Any) -> None:
    read, override = params.Params.from_file.__func__, params.with_overrides

    def with_overrides(original: Any, overrides_dict: dict[str, Any], prefix: str = "") -> Any:
        """`model.layout.markers` also works where `layout` is left to its defaults."""
        if prefix and isinstance(original, dict):
            parents = (key.partition(".")[0] for key in overrides_dict if "." in key)
            original = original | {key: {} for key in parents if original.get(key) is None}
        return override(original, overrides_dict, prefix)

    def from_file(
        cls: type, params_file: Any, params_overrides: Any = "", ext_vars: dict | None = None
    ) -> Any:
        try:
            overrides = params_overrides
            if not isinstance(overrides, dict):
                overrides = params.parse_overrides(overrides, ext_vars)
            # Overrides apply after Jsonnet has run, which would choose the sample data's
            # validation set if it did not hear of the user's own training data.
            if path := overrides.get("train_data_path"):
                ext_vars = {**(ext_vars or {}), "QFSUM_TRAIN": str(path)}
            return read(cls, params_file, params_overrides, ext_vars)
        except ValueError as error:
            if not str(error).startswith("overrides "):
                raise
            raise params.ConfigurationError(str(error)) from error
        except RuntimeError as error:
            if not str(error).startswith(("RUNTIME ERROR: ", "STATIC ERROR: ")):
                raise
            raise params.ConfigurationError(_jsonnet_message(str(error))) from error

    params.Params.from_file = classmethod(from_file)
    params.with_overrides = with_overrides


def _jsonnet_message(report: str) -> str:
    """Its first line, and the place, unless that is in qfsum's own library file."""
    message, *frames = report.partition(": ")[2].strip().splitlines()
    place = frames[0].strip().partition("\t")[0] if frames else ""
    return f"{message} ({place})" if place and "qfsum.libsonnet" not in place else message
