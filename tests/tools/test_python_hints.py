"""What run_python adds about a table when the code has gone wrong on it."""

from amanu.testing import call

LOAD = "import pandas as pd\ndf = pd.read_csv('a.csv')\n"


def test_a_failure_or_a_nan_tells_what_the_table_holds(make_agent, work):
    (work / "a.csv").write_text("day, Wind,cases\n1,4,12\n2,,30[20-40]\n")
    cases = {
        "df['wind']": "[df has the columns 'day', ' Wind', 'cases'. Did you mean df[' Wind']?]",
        "df['cases'].astype(int)": (
            "[In df['cases'], 1 of 2 cells are text and not numbers, such as '30[20-40]'.]"
        ),
        "print(sum(df[' Wind']))": (
            "[df[' Wind'] has empty cells. To leave them out, add .dropna().]"
        ),
        "print(df[' Wind'].sum())": "4.0",
        "df.shape; {}['day']": "KeyError: 'day'",
        "{}['wind']": "KeyError: 'wind'",
    }
    script = [call("run_python", code=code) for code in (LOAD, *cases, "dfs")]
    *calls, slip = make_agent(*script, "It failed.", mode="trust").run("Go").calls[1:]
    assert slip.error.count("Did you mean: 'df'?") == 1
    assert [(each.error or each.output).splitlines()[-1] for each in calls] == [*cases.values()]
