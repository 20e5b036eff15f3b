import io
import json
import re
import statistics

import docx
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from amanu import ToolError
from amanu.testing import call
from amanu.tools.files.query_table import query_table
from amanu.tools.files.tables.answers import answer

SALES = b"id,City,Unit Price,qty,data\n007,Paris,1.5,3,x\n012,Rome,20,4,y\n013,Rome,0.25,TBD,z\n"
ENDLESS = "with recursive n(x) as (select 1 union all select x + 1 from n) "


def ask(sql, data=SALES, name="in/2024 sales.csv", room=8000, **options):
    try:
        return answer(data, name, sql, room, **options)
    except ToolError as error:
        return f"ERROR {error}"


def first_row(sql, *args):
    text = ask(sql, *args)
    assert not text.startswith("ERROR"), text
    return text.splitlines()[2][2:-2]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name.replace("_", " "))
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def test_it_needs_no_approval_and_sees_a_changed_file(make_agent, endpoint, work):
    agent = make_agent(mode="ask")
    for price in (20, 30):
        (work / "a.csv").write_text(f"品名;价格\n茶叶;1,5\n大米;{price}\n", "gbk")
        endpoint.add(call("query_table", path="a.csv", sql="select sum(价格) from a"), "Done.")
        result = agent.run("Add it up")
        assert result.status == "finished"
        assert f"| {price + 1.5} |" in result.calls[0].output


def test_it_reads_only_in_the_workspace(use_tool, work):
    (work.parent / "secret.csv").write_text("a\nhidden")
    done = use_tool("query_table", path="../secret.csv", sql="select * from t")
    assert done.error
    assert "hidden" not in done.error


def test_the_schema_is_small():
    assert len(json.dumps(query_table.schema, separators=(",", ":"))) <= 330


@pytest.mark.parametrize(
    "table",
    [
        *("t", "data", "table", "df", '"table"', "[Sheet1$]", '"2024 sales"', "2024 sales"),
        *(
            "2024 sales.csv",
            "'2024 sales.csv'",
            "`in/2024 sales.csv`",
            "in/2024 sales.csv",
        ),
    ],
)
def test_the_only_table_answers_to_any_name(table):
    assert first_row(f"SELECT max(data) FROM {table};") == "z"


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        (
            "select sum(unit_price), sum(Unit Price), sum([Unit Price]) from t",
            "21.75 | 21.75 | 21.75",
        ),
        ("select data.data from data, data b where b.id = data.id order by 1", "x"),
        ("with t as (select qty * 2 q from df) select max(q) from t", "8"),
        ("```sql\nselect 'a/b \"c\"' -- it's / 2\n```", 'a/b "c"'),
        ("select sum(qty) / count(qty), 7 % 4 / 2, cast(7 / 2 as int) from t", "3.5 | 1.5 | 3"),
        ("select max(qty), avg(qty), count(*) from t where qty > 0", "4 | 3.5 | 2"),
        (
            "select avg(qty) over (order by id rows between 2 preceding and 1 preceding) from t",
            "NULL",
        ),
        ("select sum(qty) filter (where City = 'Rome'), total(distinct qty) from t", "4 | 7"),
        (
            "select mode(City), percentile(qty, 25), round(corr(qty, qty), 9) from t",
            "Rome | 3.25 | 1",
        ),
        ("select stdev(qty), median(qty), sum(qty) from t where 0", "NULL | NULL | NULL"),
        ("select month('2024-03-09'), upper('é'), 'abc' regexp '^a'", "3 | É | 1"),
        ("select sum(value) from json_each('[1, 2]')", "3"),
        (f"{ENDLESS} select sum(0.01) from (select x from n limit 30000)", "300"),
    ],
)
def test_a_query_gives_what_it_plainly_means(sql, row):
    assert first_row(sql) == row


@given(st.lists(st.integers(-999, 999), min_size=2, max_size=20))
def test_statistics_agree_with_pythons(values):
    data = ("x\n" + "\n".join(map(str, values))).encode()
    row = first_row("select median(x), stdev(x), var_pop(x), quantile(x, 0.25) from t", data)
    quartile = statistics.quantiles(values, method="inclusive")[0]
    expected = [statistics.median(values), statistics.stdev(values), statistics.pvariance(values)]
    assert list(map(float, row.split(" | "))) == pytest.approx([*expected, quartile])


@pytest.mark.parametrize(
    ("sql", "told"),
    [
        ("select count(*) from t where \"Town\" = 'Rome'", "no column Town"),
        ('select "Citi" from t', "Did you mean 'City'?"),
        ('select count(*) from t where City = "Rome"', "single quotes"),
        ("select sum(City) from t", "given the text 'Paris'"),
        ("select sum(City) over () from t", "given the text 'Paris'"),
        ("select avg('qty') from t", "given the text 'qty'"),
        ("select * from orders join customers using (id)", "no table customers"),
        ("select * from 'other.csv'", "no table other.csv"),
        ("select percentile(qty, 0.9) from t", "quantile takes 0 to 1"),
        ("select skew(qty) from t", "median"),
        ("select top 1 * from t", "syntax error"),
        ("select 'open", "unrecognized token"),
        ("select * from shapiro(qty)", "There is no table shapiro"),
        ("select \0", "ERROR"),
    ],
)
def test_an_error_shows_what_the_next_try_needs(sql, told):
    text = ask(sql)
    assert text.startswith("ERROR")
    assert told in text
    assert 'Table "2024 sales" (3 rows): id TEXT, City TEXT, "Unit Price" REAL' in text
    assert "| 007 | Paris | 1.5 |" in text


@pytest.mark.parametrize(
    ("sql", "told"),
    [
        ("select count(*) from t where City = 'rome'", "No City is 'rome'. Did you mean 'Rome'?"),
        ("select count(*) from t where id in (7, 12)", "No id is 7. Did you mean '007'?"),
        ("select count(*) from t where 'City' = 'Rome'", "'City' is text. The column is City."),
        ("select sum(qty) from t", "NULL stands for 1 cell with no number ('TBD')"),
        ("select count(*)", "read no table"),
        ("select strftime('%Y', data) = 2024 from t", "quote it"),
        ("select data > 2024-01-01 from t", "is a subtraction"),
        ("select qty / 10 * 10 from t", "CAST(7/2 AS INT)"),
    ],
)
def test_a_result_that_may_mislead_says_so(sql, told):
    assert told in ask(sql)


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("select count('qty') from t", "2"),
        ("select count(distinct 'City') from t", "2"),
        ("select max('Unit Price') from t", "20"),
        ("select sum(case when 'qty' is null then 1 else 0 end) from t", "1"),
        ("select count(*) from t where qty > 0 or 'qty' is not null", "2"),
        ("select max('City', 'A') from t", "City"),
        ("select count('no column') from t", "3"),
    ],
)
def test_a_columns_name_in_single_quotes_is_the_column_where_text_makes_no_sense(sql, value):
    assert ask(sql).splitlines()[2] == f"| {value} |"


def test_a_plain_result_has_no_notes():
    sql = "select City, count(*) n from t where City in ('Rome') and data > '2024-01-01' group by 1"
    assert ask(sql) == "| City | n |\n|---|---|\n| Rome | 2 |"


@pytest.mark.parametrize("sql", ["", "DESCRIBE t", "show tables", "PRAGMA table_info(t)"])
def test_the_columns_can_be_asked_for(sql):
    assert ask(sql).startswith('Table "2024 sales" (3 rows): id TEXT')


@pytest.mark.parametrize(
    "sql",
    [
        *("attach 'new.db' as x", "vacuum into 'new.db'", "pragma temp_store = file"),
        *("select load_extension('new')", "select * from pragma_database_list", "begin"),
        *("delete from t", 'drop table "2024 sales"', "update t set qty = 0", "create table x(a)"),
        *("select 1; delete from t", "with x as (select 1) insert into t(qty) select * from x"),
    ],
)
def test_nothing_can_be_changed_or_reached(sql, work):
    assert ask(sql).startswith("ERROR")
    assert first_row("select count(*), sum(qty) from t") == "3 | 7"
    assert list(work.iterdir()) == []


def test_time_memory_and_output_are_bounded():
    assert "time limit of 0.1 seconds" in ask(f"{ENDLESS} select count(*) from n", seconds=0.1)
    assert "too much memory" in ask("select zeroblob(900000000)")
    many = ask(f"{ENDLESS} select x from (select x from n limit 5000)", room=1000)
    assert len(many) <= 1000
    assert "of 5,000 rows" in many
    assert len(ask("select printf('%.*c', 100000, 'x')", room=1000)) <= 1000
    assert "limit of 20,000 characters" in ask("select 1" + " " * 20_000)


def test_sheets_are_tables_that_can_be_joined():
    data = workbook(Order_List=[["who", "n"], [1, 5], [1, 6]], 客户=[["id", "name"], [1, "Ann"]])
    sql = "select name, sum(n) from order_list join 客户 on who = id group by 1"
    assert first_row(sql, data) == "Ann | 11"
    assert first_row("select count(*) from Order List", data) == "2"
    wrong = ask("select * from t", data)
    assert wrong.startswith("ERROR There is no table t.")
    assert 'Table "Order List" (2 rows): who INTEGER, n INTEGER' in wrong
    assert "Table 客户 (1 row): id INTEGER, name TEXT" in wrong


def test_what_is_not_a_table_is_named_for_what_it_is():
    docx.Document().save(document := io.BytesIO())
    files = [
        (b"", "is empty"),
        (b"\x7fELF\2\1\1" + bytes(200), "binary"),
        (b"<html><table>", "not a CSV file"),
        (document.getvalue(), "not a CSV file"),
        (workbook(a=[[1]])[:900], "damaged"),
        (b"a," * 1001 + b"a", "1,000 columns"),
        (b"1,2,3,4,5\n" * 300 + b",,,,,,,,,,\n" * 1_000_000, "10,000,000 cells"),
    ]
    for data, told in files:
        assert told in ask("select 1", data)


def test_the_manuals_example_is_what_happens(checkout):
    page = (checkout / "docs/files.md").read_text("utf-8")
    file, result, *_ = re.findall(r"(?s)```text\n(.*?)\n```", page)
    assert ask("SELECT sum(amount) FROM sales", file.encode(), "sales.csv") == result
