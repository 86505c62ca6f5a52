"""The entry point of the `nightdesk` command, which starts runs and talks to them."""

import sys


def main() -> None:
    # Imported here because the processes that parse documents import this module too.
    from nightdesk.cli.app import app, invoke

    @app.command(rich_help_panel="Stack")
    def worker() -> None:
        """Run a worker in the foreground, against the configured Temporal service or the embedded one."""
        import worker as program
        from nightdesk.cli.app import open_client

        with open_client() as client:
            client.up()
        program.main()

    sys.exit(invoke(sys.argv[1:]))


if __name__ == "__main__":
    main()
