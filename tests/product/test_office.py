"""A messy workbook and a GBK export become a chart, a report, a deck and a workbook.

The model is scripted. All else is real, and LibreOffice opens the results.
"""

import subprocess

import openpyxl
import pypdfium2

from amanu.testing import call

TASK = "根据这两个文件，做一张各区域的图表、一份 Word 报告、一套幻灯片和一个带公式的汇总表"
BY_REGION = """SELECT 区域, SUM(上半年 + 下半年), MAX(全年目标), GROUP_CONCAT(门店)
FROM "销售 2026" JOIN 目标 USING (区域) GROUP BY 1 ORDER BY 2 DESC"""
CHART = """import matplotlib.pyplot as plt
import pandas as pd

figures = {"净销售额": [148.0, 109.5, 56.0], "目标": [140, 120, 55]}
table = pd.DataFrame(figures, index=["华东", "华南", "华北"])
axes = table.plot.bar(rot=0, figsize=(7, 3.4), color=["#2b6cb0", "#cbd5e0"], ylabel="万元")
axes.bar_label(axes.containers[0])
axes.spines[["top", "right"]].set_visible(False)
plt.savefig("区域.png", dpi=150, bbox_inches="tight")"""
TABLE = """| 区域 | 净销售额（元） | 目标（元） | 达成率 |
| --- | --- | --- | --- |
| 华东 | 1,480,000.00 | 1,400,000 | 105.7% |
| 华南 | 1,094,900.50 | 1,200,000 | 91.2% |
| 华北 | 560,000.00 | 550,000 | 101.8% |"""
REPORT = f"""# 2026 年销售报告

## 结论

全年净销售额[^1]为 **313.5 万元**，完成目标的 99.5%。华东和华北超额完成，华南还差 10.5 万元。

![各区域的净销售额与目标](区域.png)

## 各区域

{TABLE}

## 建议

1. 查明华南 021 店退货的原因，它占全部退货的 58%。
2. 推广 034 店的做法，它下半年增长了 28%。

[^1]: 销售额减去退货，依据《销售.xlsx》的“说明”表。"""
DECK = f"""# 2026 年销售回顾

财务部

## 两个区域超额完成

- 净销售额 **313.5 万元**
- 华东达成 105.7%
- 华南还差 10.5 万元

![各区域的净销售额与目标](区域.png)

Notes: 先讲结论。

## 各区域的达成率

{TABLE}"""
WORKBOOK = """## 汇总

| 区域 | 门店 | 销售额 | 退货 | 净销售额 | 目标 | 达成率 |
| --- | --- | --- | --- | --- | --- | --- |
| 华东 | 007、012 | 1,494,000 | 14,000.00 | =C2-D2 | 1,400,000 | =E2/F2 |
| 华南 | 021、034 | 1,125,000 | 30,099.50 | =C3-D3 | 1,200,000 | =E3/F3 |
| 华北 | 045 | 567,700 | 7,700.00 | =C4-D4 | 550,000 | =E4/F4 |
| 合计 | | =SUM(C2:C4) | =SUM(D2:D4) | =SUM(E2:E4) | =SUM(F2:F4) | =E5/F5 |"""
MADE = {"报告.docx": REPORT, "回顾.pptx": DECK, "汇总.xlsx": WORKBOOK}
SCRIPT = [
    [
        call("read_file", path="销售.xlsx"),
        call("query_table", path="销售.xlsx", sql=BY_REGION),
        call("query_table", path="退货.csv", sql="SELECT 门店, SUM(金额) FROM 退货 GROUP BY 1"),
    ],
    call("run_python", code=CHART),
    [call("generate_document", path=name, content=text) for name, text in MADE.items()],
    "都做好了。",
]


def make_inputs(folder):
    book = openpyxl.Workbook()
    sales = book.active
    sales.title = "销售 2026"
    for row in (
        ["2026 年销售汇总（内部）"],
        ["单位：元"],
        [],
        ["区域", "门店", "上半年", "下半年"],
        ["华东", "007", 412_000, 468_500],
        [None, "012", 298_400, "315,100"],
        ["华南", "021", 356_000, 341_200],
        [None, "034", 187_500, 240_300],
        ["华北", "045", 265_800, 301_900],
        ["合计", None, 1_519_700, 1_667_000],
        [],
        ["制表：财务部"],
    ):
        sales.append(row)
    for cells in ("A1:D1", "A5:A6", "A7:A8"):
        sales.merge_cells(cells)
    targets = book.create_sheet("目标")
    for row in ([], [None, "区域", "全年目标"], [None, "华东", 1_400_000]):
        targets.append(row)
    for row in ([None, "华南", 1_200_000], [None, "华北", 550_000]):
        targets.append(row)
    book.create_sheet("说明").append(["达成率按扣除退货后的净额计算。"])
    book.save(folder / "销售.xlsx")
    returns = "退货明细;;\r\n\r\n门店;日期;金额\r\n007;2026-03-02;12.400,50\r\n"
    returns += "021;2026-07-19;30.099,50\r\n007;2026-11-05;1.599,50\r\n045;2026-12-01;7.700,00\r\n"
    (folder / "退货.csv").write_bytes(returns.encode("gbk"))
    return [folder / "销售.xlsx", folder / "退货.csv"]


def test_two_messy_files_become_four_deliverables_with_no_approval(
    make_agent, program, work, tmp_path
):
    program("bwrap")
    result = make_agent(*SCRIPT, mode="auto").run(TASK, files=make_inputs(tmp_path))
    assert (result.status, [each.error for each in result.calls]) == ("finished", [None] * 7)
    read, sales, returns, *_ = (each.output for each in result.calls)
    assert "扣除退货" in read
    assert "| 华东 | 1494000 | 1400000 | 007,012 |" in sales
    assert "| 007 | 14000 |\n| 021 | 30099.5 |" in returns
    assert result.files == [str(work / name) for name in ("区域.png", *MADE)]
    assert (
        openpyxl.load_workbook(work / "汇总.xlsx", data_only=True).active["E5"].value == 3134900.5
    )

    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "pdf", *MADE]
    subprocess.run(command, check=True, capture_output=True)
    for name, wanted in (
        ("报告", "销售额减去退货"),
        ("回顾", "1,094,900.50"),
        ("汇总", "3,134,900.50"),
    ):
        with pypdfium2.PdfDocument(work / f"{name}.pdf") as pages:
            assert wanted in "".join(page.get_textpage().get_text_range() for page in pages)
