"""Every workflow that a worker runs, and that saved histories are replayed against."""

from workflows.batch import Batch
from workflows.notify import Notify
from workflows.research import Research
from workflows.specialist import Specialist

WORKFLOWS = [Research, Specialist, Batch, Notify]
