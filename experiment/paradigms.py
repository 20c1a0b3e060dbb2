"""The task that each paradigm runs."""

from pareidolab.experiment.plan import Task
from pareidolab.experiment.planners.crossed import CountingTask
from pareidolab.experiment.planners.recognition import RecognitionTask
from pareidolab.settings.reading import Settings


def task_of(settings: Settings) -> Task:
    return CountingTask(settings) if settings.paradigm == "counting" else RecognitionTask(settings)
