"""The entry point of the `nightdesk` command, which starts runs and talks to them."""

import sys


def main() -> None:
    # Imported here because the processes that parse documents import this module too.
    from nightdesk.cli.app import invoke
    from nightdesk.cli.base import app, open_client

    @app.command(rich_help_panel="Stack")
    def worker() -> None:
        """Run a worker in the foreground, against the configured Temporal service or the embedded one."""
        import worker as program

        with open_client() as client:
            client.up()
        program.main()

    sys.exit(invoke(sys.argv[1:]))


if __name__ == "__main__":
    main()
