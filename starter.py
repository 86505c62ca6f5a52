"""The entry point of the `nightdesk` command, which starts runs and talks to them."""

import gc
import sys
from typing import Annotated


def add_worker_command() -> None:
    """Here, because the library knows nothing of the worker."""
    # Imported late because the processes that parse documents import this module too.
    import typer

    from nightdesk.cli.app import app
    from nightdesk.cli.base import open_client

    @app.command(rich_help_panel="Stack")
    def worker(
        queues: Annotated[
            str | None, typer.Option(metavar="all|io|inference", help="Workflows and I/O, local models, or both.")
        ] = None,
        listen: Annotated[
            str | None, typer.Option(metavar="HOST:PORT", help="Serve /livez, /readyz and /metrics.")
        ] = None,
    ) -> None:
        """Run a worker in the foreground, against the configured Temporal service or the embedded one."""
        import worker as program

        with open_client() as client:
            config = program.with_flags(client.settings, queues=queues, listen=listen)
            config.webhook.check()
            client.up()
        program.main(config)


def main() -> None:
    # Most of a short command's life is spent importing, which makes many objects and no garbage.
    gc.set_threshold(100_000, 2, 2)
    from nightdesk.cli.app import invoke
    from nightdesk.telemetry import tracing

    add_worker_command()
    with tracing.command(" ".join(["nightdesk", *sys.argv[1:2]])):
        code = invoke(sys.argv[1:])
    gc.freeze()  # or else Python would search all of them for garbage as it exits
    sys.exit(code)


if __name__ == "__main__":
    main()
