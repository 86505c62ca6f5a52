"""Reach Temporal: the configured service, or this home's own server."""

import asyncio
from typing import Any

from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig

from nightdesk.errors import InputError, SetupError
from nightdesk.settings import Settings
from nightdesk.stack import state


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


async def connect(settings: Settings) -> Client:
    config = target(settings)
    try:
        return await asyncio.wait_for(Client.connect(**config, data_converter=pydantic_data_converter), 10)
    except (RuntimeError, TimeoutError, ValueError) as error:
        hint = f"See {settings.home / 'logs' / 'server.log'}" if settings.embedded else "Check TEMPORAL_ADDRESS"
        raise SetupError(f"Cannot reach Temporal at {config['target_host']}. {hint}.") from error
