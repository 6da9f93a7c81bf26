"""Dates and times in text: reading them, writing another in the same style, and telling the clock's own."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Self

Span = tuple[datetime, datetime]
"""From a trial's first moment to its last."""

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NAMES = {"month": _MONTHS, "weekday": _WEEKDAYS}
_MONTH, _WEEKDAY = (
    rf"(?P<{field}>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in names)})\b"
    for field, names in _NAMES.items()
)
_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?(?![\d:])"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_DATES = (
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
    r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4})",
    rf"{_DAY} {_MONTH}{_YEAR}",
    rf"{_MONTH} +{_DAY}{_YEAR}",
)
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d+))?)?"
    r"(?:[ \u202f]?(?P<half>[AP]M|[ap]m))?"
    r"(?: (?P<year>20\d\d))?(?P<zone>Z| ?(?:GMT|UTC)?[+-]\d\d:?\d\d| (?:GMT|UTC))?"
)
PATTERN = re.sub(
    r"\?P<\w+>",
    "?:",
    rf"(?:(?:{_WEEKDAY},? )?(?:{'|'.join(_DATES)})(?:(?:T|,? | at ){_TIME})?|(?<![+:-]){_TIME}"
    rf"|{'|'.join(_WEEKDAYS)})(?![^\W_])",
)
_EPOCH = re.compile(r"([12]\d{9})(?:((?:\d{3}){1,3})|\.(\d+))?")

_DAY_SECONDS = 86_400
_ZONE_STEP, _FURTHEST_ZONE = 900, 14 * 3600
# A backend's clock is not ours. Both are well short of the step from one time zone to the next.
_SKEW, _SKEW_IF_PROVEN = 3, 120
_LATELY = timedelta(days=31)


@dataclass(frozen=True)
class Moment:
    text: str
    places: dict[str, tuple[int, int]]
    """Where in `text` each field is."""
    fields: dict[str, int]
    """Those that it states or implies, down to the second."""

    @classmethod
    def read(cls, text: str) -> Self | None:
        """`text` is a match of `PATTERN`. None if the calendar has no such time."""
        places: dict[str, tuple[int, int]] = {}
        rest = text
        for choices in ((_TIME,), (_WEEKDAY,), _DATES):
            if found := next(filter(None, (re.search(each, rest) for each in choices)), None):
                places |= {name: found.span(name) for name, part in found.groupdict().items() if part}
                rest = rest.replace(found[0], " " * len(found[0]), 1)
        parts = {name: text[start:end] for name, (start, end) in places.items()}
        stated = parts.keys() - {"ordinal", "fraction", "half", "zone"}
        fields = {name: _number(name, parts[name]) for name in stated}
        if "half" in parts:
            fields["hour"] = fields["hour"] % 12 + 12 * (parts["half"].upper() == "PM")
        moment = cls(text, places, fields)
        try:
            if day := moment.day:
                fields["weekday"] = day.weekday() + 1
            _ = moment.time_of_day, moment.zone
        except ValueError:
            return None
        return moment

    @classmethod
    def of_epoch(cls, text: str, around: datetime) -> Self | None:
        """A number that far from `around` is taken for something else."""
        found = _EPOCH.fullmatch(text)
        if not found or abs(int(found[1]) - around.timestamp()) > 400 * _DAY_SECONDS:
            return None
        return cls.read(datetime.fromtimestamp(int(found[1]), UTC).isoformat())

    def part(self, name: str) -> str:
        return self.text[slice(*self.places.get(name, (0, 0)))]

    @property
    def day(self) -> date | None:
        fields = self.fields
        return date(fields["year"], fields["month"], fields["day"]) if {"year", "day"} <= {*fields} else None

    @property
    def time_of_day(self) -> time | None:
        fields = self.fields
        return time(fields["hour"], fields["minute"], fields.get("second", 0)) if "hour" in fields else None

    @property
    def zone(self) -> tzinfo | None:
        if found := re.search(r"([+-])(\d\d):?(\d\d)", self.part("zone")):
            return timezone(int(f"{found[1]}1") * timedelta(hours=int(found[2]), minutes=int(found[3])))
        return UTC if "zone" in self.places else None

    @property
    def form(self) -> str:
        """All but its fields' values. A fraction that is nil is often left out."""
        form = self.text
        for name, (start, end) in sorted(self.places.items(), key=lambda place: place[1], reverse=True):
            form = form if name == "zone" else f"{form[:start]}<{name}>{form[end:]}"
        return " ".join(form.replace(".<fraction>", "").split())

    def quotes(self, other: "Moment") -> bool:
        """Whether it says nothing that `other` does not."""
        same = self.fields.items() <= other.fields.items()
        return same and other.part("fraction").startswith(self.part("fraction"))

    def retold(self, other: "Moment") -> str:
        """`other`, which has all of this one's fields, in this one's style."""
        text = self.text
        for name, (start, end) in sorted(self.places.items(), key=lambda place: place[1], reverse=True):
            text = f"{text[:start]}{self._retold(name, other)}{text[end:]}"
        return text

    def _retold(self, name: str, other: "Moment") -> str:
        part = self.part(name)
        if name == "zone":
            return part
        if name == "fraction":
            return other.part(name).ljust(len(part), "0")[: len(part)]
        if name == "half":
            half = "PM" if other.fields["hour"] >= 12 else "AM"
            return half if part.isupper() else half.lower()
        if name == "ordinal":
            day = other.fields["day"]
            return {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < day < 20 else day % 10, "th")
        number, twelve_hours = other.fields[name], name == "hour" and "half" in self.places
        if part.isalpha():
            return _NAMES[name][number - 1][: 3 if len(part) == 3 and part != "May" else None]
        in_words = name == "day" and self.part("month").isalpha()
        width = 1 if (twelve_hours or in_words) and not part.startswith("0") else len(part)
        return f"{(number % 12 or 12) if twelve_hours else number:0{width}}"

    def may_stem_from(self, old: "Moment", new: "Moment") -> bool:
        """Whether it could have been worked out from `old`, and would have come out otherwise from `new`."""
        if "minute" in self.fields and "minute" in old.fields:
            close = not (self.day and old.day) or abs(self.day - old.day) <= _LATELY
            # Zones and most delays are whole multiples of five minutes.
            if close and (self.fields["minute"] - old.fields["minute"]) % 5 == 0:
                return (old.fields["hour"], old.fields["minute"]) != (
                    new.fields["hour"],
                    new.fields["minute"],
                )
        if not old.day or old.day == new.day or not self.fields.keys() & {"day", "weekday"}:
            return False
        return not self.day or abs(self.day - old.day) <= _LATELY


def _number(name: str, part: str) -> int:
    return int(part) if part.isdigit() else [each[:3] for each in _NAMES[name]].index(part[:3]) + 1


@dataclass(frozen=True)
class Clocks:
    """When two answers to a call were given."""

    then: Span
    now: Span

    def explain(self, old: Moment, new: Moment, zones: Iterable[tzinfo], *, proven: bool) -> bool:
        """Whether it moved as the clock did, and so by no time zone.

        Unless the place is `proven` to vary, it must also have told the time of its trial.
        """
        if old.form != new.form:
            return False
        if self._tick(old, new, proven):
            return True
        if not (old.day and new.day) or old.time_of_day != new.time_of_day:
            return False
        # Such as today's date, with a time of day that the call gave.
        for zone in (*zones, UTC, None):
            then, now = (span[1].astimezone(zone).date() for span in (self.then, self.now))
            is_today = abs(old.day - then).days <= (old.time_of_day is not None)
            if new.day - old.day == now - then and (proven or is_today):
                return True
        return False

    def _tick(self, old: Moment, new: Moment, proven: bool) -> bool:
        if not (old.time_of_day and new.time_of_day) or not (proven or old.day or "second" in old.fields):
            return False
        unit = 1 if old.time_of_day.second or new.time_of_day.second else 60
        skew = _SKEW_IF_PROVEN if proven else _SKEW
        (least, most), (new_least, new_most) = _lead(old, self.then), _lead(new, self.now)
        whole_days = 0 if old.day else round((new_least - least) / _DAY_SECONDS) * _DAY_SECONDS
        least, most = (
            max(least, new_least - whole_days) - skew,
            min(most, new_most - whole_days) + unit + skew,
        )
        if least > most or proven:
            return least <= most
        if old.zone and old.day:
            return least <= 0 <= most
        nearest_zone = math.ceil(least / _ZONE_STEP) * _ZONE_STEP
        return nearest_zone <= most and (not old.day or abs(nearest_zone) <= _FURTHEST_ZONE)


def _lead(moment: Moment, span: Span) -> tuple[float, float]:
    """The least and the most seconds by which it was ahead of the clock."""
    at = datetime.combine(moment.day or span[0].date(), moment.time_of_day or time(), moment.zone or UTC)
    return (at - span[1]).total_seconds(), (at - span[0]).total_seconds()
