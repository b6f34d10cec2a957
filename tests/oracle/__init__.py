"""Checks augcli's labels against its pixels, over drawn data sets, specs and histories.

scenes    what a data set holds, in no layout       paint     pixels that say where they came from
writers   a scene as IN, in each layout             twin      a run repeated on paint that can be measured
readers   OUT as entries, from each layout          labels    an entry against its paint
steps     steps drawn from the schema               checks    leaks, indexes and files, across OUT
specs     whole specs                               targets   what a layout makes of a form's labels
views     a scene under `to` and `classes`          edits     what a user does to IN and OUT
history   one case: runs, kills and edits           resplit   an OUT divided by a second run

To replay a case: ORACLE_CASE=123 pytest tests/oracle -k replay. To look for new faults: make soak.
"""


class Fault(AssertionError):
    """A wrong result. Its message starts with the kind."""


def require(condition, message):
    if not condition:
        raise Fault(message)
