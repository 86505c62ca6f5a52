"""Keep keys out of the failures that Temporal stores in a workflow's history."""

from contextlib import nullcontext

from temporalio import workflow
from temporalio.api.failure.v1 import Failure
from temporalio.converter import DefaultFailureConverter, PayloadConverter

from nightdesk.telemetry.scrubbing import scrub


class ScrubbedFailures(DefaultFailureConverter):
    def to_failure(self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure) -> None:
        """The base class calls this for each cause in turn."""
        super().to_failure(exception, payload_converter, failure)
        # The keys are read from a file. Replay does not compare a failure's text, so that is safe in a workflow.
        with workflow.unsafe.sandbox_unrestricted() if workflow.unsafe.in_sandbox() else nullcontext():
            failure.message, failure.stack_trace = scrub(failure.message), scrub(failure.stack_trace)
