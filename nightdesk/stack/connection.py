"""Reach Temporal: the configured service, or this home's own server."""

import asyncio
from dataclasses import replace
from typing import Any

from temporalio.client import Client, Interceptor
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig

from nightdesk.errors import InputError, SetupError
from nightdesk.settings import Settings
from nightdesk.stack import state
from nightdesk.telemetry import scrubbing, tracing
from nightdesk.telemetry.failures import ScrubbedFailures

_CONVERTER = replace(pydantic_data_converter, failure_converter_class=ScrubbedFailures)


def target(settings: Settings) -> dict[str, Any]:
    if settings.embedded:
        if (found := state.read(settings.home)) is None:
            raise SetupError("The background stack is down. `nightdesk up` starts it.")
        return {"target_host": found.address}
    environment = settings.environment
    # A profile kept for the `temporal` command is used only when asked for.
    asked = "TEMPORAL_PROFILE" in environment or "TEMPORAL_CONFIG_FILE" in environment
    try:
        config = ClientConfig.load_client_connect_config(override_env_vars=environment, disable_file=not asked)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"The TEMPORAL_* settings are not usable: {error}") from None
    if not config.get("target_host"):
        raise InputError("The TEMPORAL_* settings name no address. Set TEMPORAL_ADDRESS.")
    return dict(config)


def _interceptors(settings: Settings) -> list[Interceptor]:
    if not tracing.enable(settings.environment):
        return []
    from nightdesk.telemetry.propagation import Tracing

    return [Tracing()]


async def connect(settings: Settings) -> Client:
    scrubbing.watch(settings)
    config = target(settings)
    config.update(data_converter=_CONVERTER, interceptors=_interceptors(settings))
    try:
        return await asyncio.wait_for(Client.connect(**config), 10)
    except (RuntimeError, TimeoutError, ValueError) as error:
        hint = f"See {settings.home / 'logs' / 'server.log'}" if settings.embedded else "Check TEMPORAL_ADDRESS"
        raise SetupError(f"Cannot reach Temporal at {config['target_host']}. {hint}.") from error
