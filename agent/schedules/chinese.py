"""A cron expression in Chinese. It is worded from the values that cronsim has read."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from cronsim import CronSim

_WEEKDAYS = "日一二三四五六日"
_TIMES_LISTED = 6


def in_chinese(cron: CronSim) -> str:
    days, times = _days(cron), _times(sorted(cron.hours), sorted(cron.minutes))
    if times.startswith("每"):
        return times if days == "每天" else f"{days}，{times}"
    return f"{days} {times}"


def _days(cron: CronSim) -> str:
    months = "每月" if len(cron.months) == 12 else f"每年{_spans(cron.months, '{}月'.format)}"
    last = {CronSim.LAST: "最后一天", CronSim.LAST_WEEKDAY: "最后一个工作日"}
    numbered = _spans(cron.days - last.keys(), "{}日".format)
    dates = _listed([numbered, *(words for day, words in last.items() if day in cron.days)])
    weekly = {day or 7 for day in cron.weekdays if isinstance(day, int)}
    monthly = sorted({(each[1], each[0] or 7) for each in cron.weekdays if isinstance(each, tuple)})
    nth = [
        ("最后一个" if n == CronSim.LAST else f"第{_WEEKDAYS[n]}个") + _weekday(day)
        for n, day in monthly
    ]
    weekdays = _listed([_spans(weekly, _weekday, "每"), *nth])
    any_date, any_weekday = cron.days >= set(range(1, 32)), len(weekly) == 7
    if (any_date and any_weekday) or (not cron.day_and and (any_date or any_weekday)):
        return "每天" if months == "每月" else f"{months}的每天"
    if any_weekday:
        return months + dates
    if any_date:
        return weekdays if months == "每月" and not nth else f"{months}的{weekdays}"
    if cron.day_and:
        return f"{months}{dates}（仅限{weekdays.removeprefix('每')}）"
    return f"{months}{dates}以及{weekdays}"


def _times(hours: list[int], minutes: list[int]) -> str:
    if len(hours) * len(minutes) <= _TIMES_LISTED:
        return _listed(f"{hour:02}:{minute:02}" for hour in hours for minute in minutes)
    step = _step(minutes, 60)
    every = "每分钟" if step == 1 else f"每{step}分钟"
    at = "整点" if minutes == [0] else f"第{_spans(minutes, str)}分"
    if len(hours) == 24:
        return every if step else f"每小时的{at}"
    if not step and (hourly := _step(hours, 24)):
        return f"每{hourly}小时的{at}（从0点起）"
    if step:
        return f"{_listed(f'{a:02}:00至{b:02}:59' for a, b in _runs(hours))}，{every}"
    return f"{_spans(hours, '{}点'.format)}，每小时的{at}"


def _step(values: list[int], whole: int) -> int | None:
    """The gap between the values, if they start at 0 and it is the same all the way round."""
    gap, rest = divmod(whole, len(values))
    return gap if not rest and gap < whole and values == list(range(0, whole, gap)) else None


def _weekday(day: int) -> str:
    return f"周{_WEEKDAYS[day]}"


def _runs(values: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each stretch of neighbours."""
    stretches = groupby(enumerate(sorted(values)), key=lambda pair: pair[1] - pair[0])
    return [(run[0][1], run[-1][1]) for run in (list(each) for _, each in stretches)]


def _spans(values: Iterable[int], name: Callable[[Any], str], prefix: str = "") -> str:
    words = _listed(
        f"{name(first)}至{name(last)}"
        if last - first > 1
        else _listed(map(name, range(first, last + 1)))
        for first, last in _runs(values)
    )
    return words and prefix + words


def _listed(parts: Iterable[str]) -> str:
    return "、".join(filter(None, parts))
