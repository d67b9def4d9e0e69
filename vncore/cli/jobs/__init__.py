"""Run a command over many files, into a folder whose record is true however the run ends."""

from vncore.cli.jobs.inputs import Job, find_jobs
from vncore.cli.jobs.record import Layout
from vncore.cli.jobs.runner import JobRunner
from vncore.cli.jobs.staging import Result

__all__ = ["Job", "JobRunner", "Layout", "Result", "find_jobs"]
