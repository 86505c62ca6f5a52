"""A loopback web, search service and model provider in one HTTP server, which counts what it is asked."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests import corpus
from tests.scripted import Honest, step_of


@dataclass
class Asked:
    kind: str  # search, robots, page, or the step of a model call
    path: str
    text: str  # the query, the prompt or the path
    headers: dict
    body: dict
    arrived: float = field(default_factory=time.monotonic)
    answered: float | None = None


@dataclass
class Reply:
    content: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    drip: float = 0  # seconds between bytes


def completion(text, finish="stop", prompt_tokens=100):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 50, "total_tokens": prompt_tokens + 50}
    return Reply(
        {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}
    )


def error(status, message, code=None, **headers):
    return Reply({"error": {"message": message, "type": code, "code": code}}, status, headers)


def _strings(value):
    if isinstance(value, dict):
        return [text for key, item in value.items() if key not in ("role", "type") for text in _strings(item)]
    return [text for item in value for text in _strings(item)] if isinstance(value, list) else [str(value)]


class World:
    def __init__(self):
        self.asked = []
        self.pages = {f"/{name}": Reply(corpus.html(*page)) for name, page in corpus.PAGES.items()}
        self.results = None  # the paths that searches give; by default every page
        self.model = Honest()
        self.intercept = lambda asked: None  # may give a Reply, to replace the usual one
        self.port = 0
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def web(self):
        return {"SEARXNG_URL": self.url, "NIGHTDESK_ALLOW_PRIVATE_HOSTS": "true"}

    @property
    def llm(self):
        return {"NIGHTDESK_MODEL": "scripted", "NIGHTDESK_MODEL_URL": f"{self.url}/v1"}

    def publish(self, title, *paragraphs):
        """Gives the page's address."""
        self.pages["/page"] = Reply(corpus.html(title, paragraphs))
        return f"{self.url}/page"

    def of(self, *kinds):
        return [asked for asked in self.asked if asked.kind in kinds]

    def start(self):
        handler = type("Handler", (_Handler,), {"world": self})
        self._server = _Server(("127.0.0.1", self.port), handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, asked):
        if asked.kind == "search":
            paths = self.pages if self.results is None else self.results
            return Reply({"results": [{"url": p if "://" in p else self.url + p, "title": p} for p in paths]})
        if asked.kind in ("page", "robots"):
            return self.pages.get(asked.path, Reply(status=404))
        said = self.model(asked.text)
        if isinstance(said, Reply):
            return said
        text = said if isinstance(said, str) else json.dumps(said)
        if asked.path.endswith("/messages"):
            usage = {"input_tokens": 1000, "output_tokens": 50}
            message = {"id": "1", "type": "message", "role": "assistant", "model": asked.body["model"], "usage": usage}
            return Reply(message | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
        if asked.path.endswith(":generateContent"):
            candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
            return Reply(
                {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 50}}
            )
        return completion(text, prompt_tokens=len(asked.text) // 4)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _asked(self):
        url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(int(headers.get("content-length", 0))).decode()
        if "json" in headers.get("content-type", ""):
            body = json.loads(raw)
            parts = [
                body.get(key, [])
                for key in ("system", "systemInstruction", "messages", "contents", "instructions", "input")
            ]
            prompt = "\n".join(_strings(parts))
            return Asked(
                step_of(prompt) if "model" in body or "/models/" in url.path else "api", url.path, prompt, headers, body
            )
        params = {name: values[0] for name, values in parse_qs(url.query or raw).items()}
        if query := params.get("q") or params.get("srsearch"):
            return Asked("search", url.path, query, headers, params)
        return Asked("robots" if url.path == "/robots.txt" else "page", url.path, url.path, headers, params)

    def do_GET(self):
        asked = self._asked()
        self.world.asked.append(asked)
        reply = self.world.intercept(asked) or self.world.answer(asked)
        content, media = reply.content, "text/html"
        if isinstance(content, dict):
            content, media = json.dumps(content), "application/json"
        content = content.encode() if isinstance(content, str) else content
        with suppress(OSError):
            self.send_response(reply.status)
            for name, value in ({"Content-Type": media, "Content-Length": len(content)} | reply.headers).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            for piece in (content[n : n + 1] for n in range(len(content))) if reply.drip else [content]:
                self.wfile.write(piece)
                time.sleep(reply.drip)
        asked.answered = time.monotonic()

    do_POST = do_GET
