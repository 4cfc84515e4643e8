"""The parameter set, from code or from the file that every SDK and `weir consume` read."""

import math
import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from ._errors import SettingsError

Moment = str | int | datetime


@dataclass(kw_only=True)
class Connection:
    """Where Weir is, and who is calling. What is left out comes from WEIR_ENDPOINT, WEIR_KEY, WEIR_REGION, WEIR_LOGSET and WEIR_TLS_CA."""

    endpoint: str | None = None
    key: str | None = field(default=None, repr=False)
    region: str | None = None
    logset_id: str | None = None
    internal: bool = False
    tls_ca: str | None = None


@dataclass(frozen=True)
class Partition:
    """A partition that a consumer chooses. An offset moves the group's checkpoint, once."""

    topic: str
    partition: int
    offset: int | None = None


@dataclass(kw_only=True)
class ConsumerSettings:
    """A consumer's parameters, as in docs/consuming.md. None means the service's default."""

    consumer_group_name: str
    consumer_name: str | None = None
    topic_ids: str | Sequence[str] | None = None
    heartbeat_interval: float | None = None
    data_fetch_interval: float | None = None
    offset_start_time: Moment | None = None
    offset_end_time: Moment | None = None
    max_fetch_log_group_size: int | None = None
    max_records: int | None = None
    max_tries: int | None = None
    query: str | None = None
    lane: str | None = None
    assignment: str | None = None
    partitions: Sequence[Partition] | None = None


_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_SPAN = r"(\d+(?:\.\d+)?)(ms|[dhms])"
_LOCAL_TIME = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?"


def resolve_time(moment: Moment | None, *, is_end: bool = False) -> str | None:
    """Turns now, 10m (ago) and local dates into UNIX milliseconds. The service reads or refuses the rest."""
    if isinstance(moment, datetime):
        return _in_millis(moment.timestamp())
    text = "" if moment is None else str(moment).strip()
    if not text or (is_end and text == "0"):
        return None
    if text == "now" or (is_end and text == "end"):
        return _in_millis(time.time() + (0.001 if is_end else 0))  # An end is excluded.
    if re.fullmatch(f"-?({_SPAN})+", text):
        return _in_millis(time.time() - sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(_SPAN, text)))
    if re.fullmatch(_LOCAL_TIME, text):
        try:
            return _in_millis(datetime.fromisoformat(text).timestamp())
        except ValueError as error:
            raise SettingsError(f"{text!r} is not a time: {error}") from None
    return text


def _in_millis(seconds: float) -> str:
    return str(max(int(seconds * 1000), 1))


def _seconds(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def _flag(text: str) -> bool:
    return bool(yaml.SafeLoader.bool_values[text.lower()])


# How the settings that are not text are read, and what each must be.
_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "internal": (_flag, "true or false"),
    "heartbeat_interval": (_seconds, "a number of seconds"),
    "data_fetch_interval": (_seconds, "a number of seconds"),
    "max_fetch_log_group_size": (int, "a whole number"),
    "max_records": (int, "a whole number"),
    "max_tries": (int, "a whole number"),
}
# A curly quote or an odd space where YAML's own would be. It would become part of the value.
_ODD_SPACE = r"[\u00a0\u2000-\u200d\u202f\u2060\u3000\ufeff]"
_PASTED = re.compile(rf"^[\u2018-\u201f]|^{_ODD_SPACE}|{_ODD_SPACE}(#|$)")
_CONNECTION_NAMES = {f.name for f in fields(Connection)}
_NAMES = _CONNECTION_NAMES | {f.name for f in fields(ConsumerSettings)} - {"partitions"}


def load_settings(path: str | os.PathLike[str]) -> tuple[Connection, ConsumerSettings]:
    """Reads a YAML or JSON file. A key that is unknown or repeated is an error."""
    try:
        values = _read_values(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: the text is not UTF-8; save it as UTF-8") from None
    except (yaml.YAMLError, SettingsError) as error:
        raise SettingsError(f"{path}: {error}") from None
    connection = Connection(**{name: values.pop(name) for name in _CONNECTION_NAMES & values.keys()})
    return connection, ConsumerSettings(**values)


def _read_values(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        text = text.replace("\t", " ")  # JSON may be indented with tabs, and YAML may not.
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        raise SettingsError("it holds no settings; give lines such as consumer_group_name: billing")
    values: dict[str, Any] = {}
    for key, node in root.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name not in _NAMES:
            raise SettingsError(f"line {line}: {name!r} is not a consumer's setting")
        if name in values:
            raise SettingsError(f"line {line}: {name} is given twice")
        values[name] = _read_value(name, node, line)
    if not values.get("consumer_group_name"):
        raise SettingsError("consumer_group_name is missing")
    return {name: value for name, value in values.items() if value is not None}


def _read_value(name: str, node: yaml.Node, line: int) -> Any:
    """Text keeps its spelling, so a name such as 007 needs no quotes."""
    if node.tag.endswith(":null"):
        return None
    if name == "topic_ids" and isinstance(node, yaml.SequenceNode):
        return [_read_value("each of topic_ids", item, line) for item in node.value]
    if not isinstance(node, yaml.ScalarNode):
        raise SettingsError(f"line {line}: {name} must be one value; put quotes round it")
    if node.style is None and (pasted := _PASTED.search(node.value)):
        raise SettingsError(f"line {line}: {name} has U+{ord(pasted[0][0]):04X}, which only looks like a quote or a space; retype it")
    read, wanted = _READERS.get(name, (str, "text"))
    try:
        return read(node.value)
    except (ValueError, KeyError):
        raise SettingsError(f"line {line}: {name} must be {wanted}") from None
