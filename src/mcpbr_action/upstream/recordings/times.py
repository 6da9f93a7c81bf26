"""Whether a time in a request is the recorded one, moved on with the clock."""

from datetime import UTC, datetime, timedelta

TIME = (
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?|\d{8}T\d{6}Z?"
    r"|[12]\d{9}(?:\.\d+|(?:\d{3}){0,3})"
)
_LEEWAY, _MONTH = timedelta(minutes=10), timedelta(days=31)


def moved_with_the_clock(recorded: str, given: str, clock: tuple[datetime, datetime]) -> bool:
    """So "the last seven days" matches a year later, and "the last thirty" does not."""
    then, now = _moment(recorded), _moment(given)
    if then is None or now is None or _kind(recorded) != _kind(given):
        return False
    rounding, (before, after) = _rounding(then, now), clock
    if rounding and now < then:
        return False
    if rounding == _MONTH and after - before < _MONTH and before.month == after.month:
        return False
    return abs(now - then - (after - before)) <= rounding + _LEEWAY


def day_of(text: str) -> str | None:
    """Of a time in whole minutes, which a server may have made from a date that it was given."""
    moment = _moment(text)
    return moment.date().isoformat() if moment and not (moment.second or moment.microsecond) else None


def _rounding(then: datetime, now: datetime) -> timedelta:
    """Both may be the start of an hour, a day, a week or a month."""
    if then.time() != now.time():
        return timedelta(hours=1 if (then.minute, then.second) == (now.minute, now.second) == (0, 0) else 0)
    if then.day == now.day == 1:
        return _MONTH
    return timedelta(days=7 if then.weekday() == now.weekday() and then.weekday() in (0, 6) else 1)


def _kind(text: str) -> tuple[int, bool]:
    """Seconds are not milliseconds, and a date is no time."""
    return len(text.partition(".")[0].rstrip("Z")[:19]), "-" in text


def _moment(text: str) -> datetime | None:
    try:
        if text.replace(".", "").isdecimal():
            return datetime.fromtimestamp(int(text[:10]), UTC)
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
