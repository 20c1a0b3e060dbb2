"""The task that each paradigm runs."""

from pareidolab.experiment.counting import CountingTask
from pareidolab.experiment.task import Task
from pareidolab.settings import Settings


def task_of(settings: Settings) -> Task:
    return CountingTask(settings)
