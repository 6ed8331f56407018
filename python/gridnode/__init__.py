"""Runs gridnode's jobs from Python, and opens their results with xarray."""

from ._backend import groups, open
from ._error import Error
from ._jobs import Job, run, submit

__all__ = ["Error", "Job", "groups", "open", "run", "submit"]
