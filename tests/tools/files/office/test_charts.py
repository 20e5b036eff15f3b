import datetime

import openpyxl
import openpyxl.chart
import pytest
from pptx.chart.data import BubbleChartData, CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE as KIND

from amanu.tools.files.documents.charts import chart_text


@pytest.fixture
def draw(make):
    return lambda kind, data: make.slide()[1].shapes.add_chart(kind, 0, 0, 9, 9, data).chart


def lines(chart):
    return [each for each in chart_text(chart.part.blob).splitlines() if "---" not in each]


def numbers(categories, values, **options):
    data = CategoryChartData(**options)
    data.categories = categories
    data.add_series("Sales", values)
    return data


def test_a_scatter_chart_gives_its_points_titles_and_labels(draw):
    data = XyChartData()
    series = data.add_series("Trial")
    series.add_data_point(1.5, 20)
    series.add_data_point(4, 0.1 + 0.2)
    chart = draw(KIND.XY_SCATTER, data)
    chart.chart_title.text_frame.text = "Response"
    chart.category_axis.axis_title.text_frame.text = "Dose"
    chart.value_axis.axis_title.text_frame.text = "Effect"
    chart.series[0].points[1].data_label.text_frame.text = "Outlier"
    assert lines(chart) == [
        "[Chart (scatter): Response]",
        "X axis: Dose",
        "Y axis: Effect",
        "Series: Trial",
        "| x | y |",
        "| 1.5 | 20 |",
        "| 4 | 0.3 |",
        "Labels on Trial: point 2: Outlier",
    ]


def test_bubbles_have_sizes(draw):
    data = BubbleChartData()
    data.add_series("Cities").add_data_point(1, 2, 30)
    assert lines(draw(KIND.BUBBLE, data))[2:] == ["| x | y | size |", "| 1 | 2 | 30 |"]


def test_a_gap_does_not_shift_the_values_of_a_3d_chart(draw):
    xml = draw(KIND.COLUMN_STACKED, numbers("abc", [1, None, 3])).part.blob
    assert chart_text(xml.replace(b"barChart", b"bar3DChart")).splitlines() == [
        "[Chart (3-D stacked column)]",
        "|  | a | b | c |",
        "|---|---|---|---|",
        "| Sales | 1 |  | 3 |",
    ]


def test_categories_keep_their_levels(draw):
    data = CategoryChartData()
    for year in ("2025", "2026"):
        outer = data.add_category(year)
        outer.add_sub_category("01")
        outer.add_sub_category("02")
    data.add_series("Sales", [1, 2, 3, 4])
    assert lines(draw(KIND.LINE, data))[1] == "|  | 2025 / 01 | 2025 / 02 | 2026 / 01 | 2026 / 02 |"


def test_a_long_series_of_dates_runs_down_the_page(draw):
    days = [datetime.date(2026, 1, day) for day in range(1, 21)]
    assert lines(draw(KIND.LINE, numbers(days, range(20))))[1:3] == [
        "|  | Sales |",
        "| 2026-01-01 | 0 |",
    ]


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("0%", "7.5%"),
        ("$#,##0.00", "$0.075"),
        ("#,##0.00 [$€-407]", "0.075 €"),
        ("0.00 USD", "0.075 USD"),
        ("[h]:mm", "1:48:00"),
        ("0.0\\k\\g", "0.075kg"),
        ("0.0,\\k", "0.075"),
        ("h:mm", "01:48:00"),
        ("0.00E+00", "0.075"),
    ],
)
def test_a_format_gives_the_unit_and_never_rounds(draw, code, shown):
    chart = draw(KIND.PIE, numbers("a", [0.075], number_format=code))
    assert lines(chart)[-1] == f"| Sales | {shown} |"


def test_a_chart_without_saved_values_names_its_cells(make):
    book, chart = openpyxl.Workbook(), openpyxl.chart.BarChart()
    chart.add_data(openpyxl.chart.Reference(book.active, 1, 1, 1, 3))
    book.active.add_chart(chart)
    xml = make.unzipped(make.saved(book))["xl/charts/chart1.xml"]
    assert "the cells 'Sheet'!$A$1:$A$3" in chart_text(xml)


def test_a_waterfall_is_read_too(make):
    xml = (
        '<cx:chartSpace><cx:chartData><cx:data id="0"><cx:strDim type="cat"><cx:lvl><cx:pt idx="0">'
        'Tax</cx:pt></cx:lvl></cx:strDim><cx:numDim type="val"><cx:lvl formatCode="General">'
        '<cx:pt idx="0">-20</cx:pt></cx:lvl></cx:numDim></cx:data></cx:chartData><cx:chart>'
        '<cx:plotArea><cx:plotAreaRegion><cx:series layoutId="waterfall"><cx:tx><cx:txData><cx:v>'
        'Cash</cx:v></cx:txData></cx:tx><cx:dataId val="0"/></cx:series></cx:plotAreaRegion>'
        "</cx:plotArea></cx:chart></cx:chartSpace>"
    )
    assert chart_text(make.xml(xml).encode()) == (
        "[Chart (waterfall)]\n|  | Cash |\n|---|---|\n| Tax | -20 |"
    )
