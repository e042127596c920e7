"""Panels of time courses."""

from typing import Any

from pydantic import Field

from rsaflow.core.deferred import deferred
from rsaflow.core.errors import InputError
from rsaflow.core.settings import Names
from rsaflow.kinds.time_source import time_course
from rsaflow.study.calls import Call, Partial
from rsaflow.study.kinds import Panel
from rsaflow.study.study import Study

with deferred():
    from rsaflow.plotting.times import rdms_over_time, snapshots, time_courses, time_map


class _Curves(Panel):
    target: str | None = None
    """A time course."""
    set: str = "all"
    """The set of models."""
    analysis: str | None = None
    """A `fusion`, or a `partial` of a time course, to show in place of a target and set."""
    models: Names | None = None
    """Those to show, each as `model` or `model.part`. By default all."""

    def tables(self, study: Study, *names: str) -> dict[str, Any]:
        if bool(self.target) == bool(self.analysis):
            raise InputError("Give this panel either a `target` or an `analysis`.")
        if self.target:
            tables = {name: study.time_table(self.set, self.target, name) for name in names}
        else:
            time_course(study, dict(study.analysis_entry(str(self.analysis))).get("target", ""))
            files = {"time_course": "table.tsv", "latency": "latency.tsv"}
            tables = {n: study.analysis(str(self.analysis), files[n]) for n in names if n in files}
        return tables | {"models": self.models, "look": self.look(study, *study.spec.models)}


class TimeCourse(_Curves):
    """Scores over time with their standard errors, and the noise ceiling. Bars below mark p < 0.05,
    corrected over times. With them stand the onset (▶) and the peak (●), with 95% intervals."""

    ceiling: bool = True
    """Draw the noise ceiling."""

    def drawing(self, study: Study) -> Partial:
        names = ["time_course", "latency", *["time_ceiling"] * self.ceiling]
        return self.plot(time_courses, **self.tables(study, *names))


class TimeMap(_Curves):
    """Scores as colours, with a row for each layer or model. A black line under a row marks
    p < 0.05, corrected over times, and a dot its peak."""

    def drawing(self, study: Study) -> Partial:
        return self.plot(time_map, **self.tables(study, "time_course", "latency"))


class RdmsOverTime(Panel):
    """The mean RDM of a time course at some times."""

    target: str
    """A time course."""
    times: list[float] | None = Field(default=None, min_length=1)
    """In seconds; the nearest samples are shown. By default six, evenly spaced."""
    order: Names = []
    """Columns of the stimulus table to sort the stimuli by."""

    def drawing(self, study: Study) -> Partial:
        rdms = time_course(study, self.target).arguments["rdms"]
        shown = Call(snapshots, {"rdms": rdms, "times": self.times})
        return self.plot(
            rdms_over_time,
            rdms=shown,
            stimuli=study.stimuli(),
            order=self.order,
            look=self.look(study),
        )
