"""Calls a connector as a run does, with a loopback server in its service's place."""

from nightdesk.sources.connector import Search, Service, well_formed
from nightdesk.sources.connectors import reddit, stackexchange
from nightdesk.sources.registry import CONNECTORS
from nightdesk.sources.transport import Http
from tests import services
from tests.world import Reply

SECRET = "s3cret-key"


class Api:
    def __init__(self, world, monkeypatch):
        # These are kept by address, and a port can come round again.
        monkeypatch.setattr(reddit, "_tokens", {})
        monkeypatch.setattr(stackexchange, "_not_before", {})
        self.world, self.url, self.asked = world, world.url, world.asked
        self.has_keys = True
        self.token = services.reddit_token()
        self.answer(Reply(status=404))

    def answer(self, reply):
        """`reply` is a Reply, a body, or a function from the request to either. None is a 404."""

        def intercept(asked):
            given = self.token if asked.path == "/api/v1/access_token" else reply(asked) if callable(reply) else reply
            return given if isinstance(given, Reply) else Reply(status=404) if given is None else Reply(given)

        self.world.intercept = intercept

    def route(self, replies):
        """By path."""
        self.answer(lambda asked: replies.get(asked.path))

    @property
    def sent(self):
        """The last request's parameters or JSON."""
        return self.asked[-1].body

    def service(self, name):
        variables = (*CONNECTORS[name].needs, *CONNECTORS[name].takes) if self.has_keys else ()
        return Service(Http("test", 10, 5_000_000), self.url, dict.fromkeys(variables, SECRET))

    def call(self, name, ability, *arguments):
        with well_formed():
            return getattr(CONNECTORS[name], ability)(self.service(name), *arguments)

    def search(self, name, text="heron", cursor="", **filters):
        return self.call(name, "search", Search(text, **filters), cursor)

    def read(self, name, url):
        assert CONNECTORS[name].reads(self.url, url)
        return self.call(name, "read", url)


def texts(snapshot, *kinds):
    return [snapshot.text[block.start : block.end] for block in snapshot.blocks if block.kind in kinds]


def said(snapshot):
    """Each paragraph, with the heading that it stands under."""
    paragraphs = (block for block in snapshot.blocks if block.kind == "paragraph")
    return {snapshot.text[block.start : block.end]: block.heading for block in paragraphs}
