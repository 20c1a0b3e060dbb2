"""The task that each paradigm runs."""

from pareidolab.experiment.counting import CountingTask
from pareidolab.experiment.recognition import RecognitionTask
from pareidolab.experiment.task import Task
from pareidolab.settings.reading import Settings


def task_of(settings: Settings) -> Task:
    return CountingTask(settings) if settings.paradigm == "counting" else RecognitionTask(settings)
