"""Telling a provider's outage from a request's own fault, whenever the outage begins or ends."""

from contextlib import suppress

import pytest

from nightdesk.domain.run import Spend
from nightdesk.errors import Failed, Transient, Wait
from nightdesk.gateway import Call, Gateway
from tests.test_gateway import retried

PROVIDER = "http://provider.test/v1"


class Provider:
    """Is down for its first requests, canaries among them."""

    def __init__(self, down_for=0):
        self.down_for = down_for

    def __call__(self):
        self.down_for -= 1
        if self.down_for >= 0:
            raise Transient("HTTP 500")
        return "ok", Spend()


def call(key, canary):
    return Call(key, "model", "service", provider=PROVIDER, canary=(canary, Spend()))


@pytest.fixture
def record_with(ledger, brief_with):
    def make(attempts=3):
        env = {"NIGHTDESK_TIMEOUTS__RETRY": "0.001", "NIGHTDESK_LIMITS__ATTEMPTS": str(attempts)}
        return ledger.create(brief_with(env))

    return make


def is_down(record):
    return record.providers.condition(PROVIDER).is_down


@pytest.mark.parametrize("down_for", range(1, 9))
def test_a_call_outlasts_an_outage_that_ends_after_any_request(record_with, down_for):
    record, provider = record_with(), Provider(down_for)
    assert retried(record, call("a", provider), provider) == "ok"
    assert not is_down(record)


def test_a_failure_during_a_known_outage_is_never_the_last(record_with):
    record, provider = record_with(attempts=1), Provider(down_for=3)
    assert retried(record, call("a", provider), provider) == "ok"


def test_a_request_that_alone_fails_gets_its_attempts_and_no_more(record_with):
    record, request = record_with(), Provider(down_for=100)
    with pytest.raises(Failed, match="HTTP 500"):
        retried(record, call("a", Provider()), request)
    assert (request.down_for, is_down(record)) == (97, False)


def test_a_canary_that_is_rejected_does_not_keep_a_call_going(record_with):
    def rejected():
        raise Failed("HTTP 400")

    record, request = record_with(attempts=1), Provider(down_for=100)
    with pytest.raises(Wait):
        Gateway(record).call(call("a", request), request)
    with pytest.raises(Failed, match="HTTP 500"):
        retried(record, call("a", rejected), request)


def test_a_late_answer_from_before_an_outage_does_not_end_it(record_with):
    record, down = record_with(attempts=1), Provider(down_for=100)

    def slow():
        with suppress(Wait):
            Gateway(record).call(call("b", down), down)
        assert is_down(record)
        return "ok", Spend()

    assert Gateway(record).call(call("a", down), slow) == "ok"
    assert is_down(record)


def test_a_late_failure_from_an_outage_that_is_over_does_not_begin_another(record_with):
    record, provider = record_with(attempts=1), Provider(down_for=2)

    def slow_canary():
        assert retried(record, call("b", provider), provider) == "ok"
        raise Transient("HTTP 500")

    with pytest.raises(Wait):
        Gateway(record).call(call("a", slow_canary), Provider(down_for=1))
    assert not is_down(record)
    assert retried(record, call("a", provider), provider) == "ok"
