import pytest

from memory.language.dates import find_period
from tests.recall.making import NOW


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        ("on 2023-05-08|8th of May, 2023|May 8, 2023|2023年5月8日", "2023-05-08", "2023-05-08"),
        ("in February 2024|2024年2月|前年二月", "2024-02-01", "2024-02-29"),
        ("in 2025|last year|去年|a year ago", "2025-01-01", "2025-12-31"),
        ("Yesterday I ran|昨天|1 day ago", "2026-03-11", "2026-03-11"),
        ("last week|上周|上个星期", "2026-03-02", "2026-03-08"),
        ("two months ago|两个月前|in January", "2026-01-01", "2026-01-31"),
        ("we talked on Tuesday|last Tuesday|这周二|前天", "2026-03-10", "2026-03-10"),
        ("I will fly on Tuesday|next Tuesday|下周二|三月十七号", "2026-03-17", "2026-03-17"),
        ("the past 3 days|最近三天", "2026-03-09", "2026-03-12"),
        ("I moved on 24 December", "2025-12-24", "2025-12-24"),
    ],
)
def test_a_period_is_read(texts, first, last):
    for text in texts.split("|"):
        assert tuple(map(str, find_period(text, NOW))) == (first, last), text


@pytest.mark.parametrize("text", ["I may go", "order 2023", "2023-02-30", "13月", "一周三次", ""])
def test_other_text_has_no_period(text):
    assert find_period(text, NOW) is None


@pytest.mark.parametrize(
    "text", ["目前年薪", "然后天气转凉", "说明天线坏了", "基本月薪", "身上周围发痒", "如今年纪大了"]
)
def test_the_halves_of_two_words_make_no_date(text):
    assert find_period(text, NOW) is None
    assert find_period(f"{text}，昨天说的", NOW) == find_period("昨天", NOW)
