"""The stages of a tool call: validate, judge, ask, record, run, observe.

judge.py has the first three and run.py the others. recover.py tells both what happened before.
"""
