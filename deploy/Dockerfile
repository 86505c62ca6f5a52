# From the repository's root: docker build -f deploy/Dockerfile -t nightdesk .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/nightdesk \
    && /opt/nightdesk/bin/pip install --no-cache-dir -c constraints.txt ".[postgres]"

FROM python:3.11-slim-bookworm
# PDF exports take the fonts for other scripts than Latin, Greek and Cyrillic from the system.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /var/lib/nightdesk nightdesk \
    && install -d -o nightdesk -g nightdesk /var/lib/nightdesk /var/cache/nightdesk
COPY --from=build /opt/nightdesk /opt/nightdesk
ENV PATH=/opt/nightdesk/bin:$PATH \
    NIGHTDESK_HOME=/var/lib/nightdesk \
    NIGHTDESK_CACHE=/var/cache/nightdesk \
    HF_HOME=/var/cache/nightdesk/hub \
    NIGHTDESK_LOG_FORMAT=json \
    NIGHTDESK_WORKER__LISTEN=0.0.0.0:9464
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/nightdesk
EXPOSE 8750 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9464/readyz')"]
ENTRYPOINT ["nightdesk"]
CMD ["worker"]
