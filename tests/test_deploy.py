"""deploy/ agrees with the product. scripts/check-deploy checks each file's form, with its own tool."""

import os
import re
import subprocess
import tomllib
import uuid

import pytest
import yaml
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import ListSearchAttributesRequest

from nightdesk import settings
from nightdesk.stack import binary
from nightdesk.store.gauges import gauges
from nightdesk.store.ledger import Ledger
from nightdesk.telemetry import metrics
from tests.harness import DEFAULTS, ROOT

DEPLOY = ROOT / "deploy"
ALERTS = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yaml").read_text())["groups"][0]["rules"]
COMPOSE = yaml.safe_load((DEPLOY / "compose" / "compose.yaml").read_text())["services"]


def everything():
    return "\n".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file() and path.name != ".env")


@pytest.mark.parametrize("name", sorted(set(re.findall(r"nightdesk_\w+", " ".join(rule["expr"] for rule in ALERTS)))))
def test_alerts_read_metrics_that_a_worker_exports(name, tmp_path):
    ledger = Ledger(f"sqlite:///{tmp_path / 'ledger.db'}")
    exported = re.findall(r"# TYPE (\w+)", metrics.render(gauges(ledger.database)).decode())
    ledger.close()
    # The health checks add `reachable`, which tests/test_cluster.py reads.
    assert name.removesuffix("_count") in (*exported, "nightdesk_reachable")


def test_every_alert_is_tested_and_in_the_runbook():
    tests = yaml.safe_load((DEPLOY / "prometheus" / "alerts.test.yaml").read_text())["tests"]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if case.get("exp_alerts")}
    explained = set(re.findall(r"^\| `(Nightdesk\w+)`", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE))
    assert {rule["alert"] for rule in ALERTS} == fired == explained


def test_every_variable_in_the_files_is_a_setting():
    names = set(re.findall(r"NIGHTDESK_(\w+)", everything()))
    assert "WORKER__LISTEN" in names
    for name in names:
        group = settings.Settings
        for part in name.lower().split("__"):
            assert part in group.model_fields, name
            group = group.model_fields[part].annotation


def test_workers_get_longer_to_stop_than_they_drain():
    graces = re.findall(r"(?:stop_grace_period: |terminationGracePeriodSeconds: |TimeoutStopSec=)(\d+)", everything())
    drains = [settings.WorkerSettings().drain, *map(float, re.findall(r"WORKER__DRAIN=(\d+)", everything()))]
    assert len(graces) == 4
    assert min(map(int, graces)) > max(drains) + 5


def test_the_image_is_built_from_all_that_the_package_needs_and_does_not_run_as_root():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    sent = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert sent == {*needed, project["project"]["readme"], "pyproject.toml", "constraints.txt"}
    last_stage = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert int(re.findall(r"^USER (\d+)", last_stage, re.MULTILINE)[-1]) > 0


def test_compose_mounts_files_that_exist_and_publishes_only_on_loopback():
    volumes = [volume for service in COMPOSE.values() for volume in service.get("volumes", [])]
    mounted = {volume.split(":")[0].removeprefix("./") for volume in volumes if volume.startswith("./")}
    present = {path.name for path in (DEPLOY / "compose").iterdir()}
    assert mounted == present - {"compose.yaml", "env.example", ".env"}
    assert {port.split(":")[0] for service in COMPOSE.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_the_services_have_the_settings_that_nightdesk_needs():
    def read(name):
        return yaml.safe_load((DEPLOY / "compose" / name).read_text())

    assert "json" in read("searxng.yaml")["search"]["formats"]
    assert read("temporal.yaml")["matching.enableFairness"] == [{"value": True}]
    port = read("collector.yaml")["receivers"]["otlp"]["protocols"]["http"]["endpoint"].split(":")[1]
    assert COMPOSE["worker-io"]["environment"]["OTEL_EXPORTER_OTLP_ENDPOINT"] == f"http://collector:{port}"


def test_the_namespace_script_makes_the_search_attributes_and_can_be_repeated(stack, temporal, tmp_path):
    name = f"deploy-{uuid.uuid4().hex[:8]}"
    path = f"{binary.find(DEFAULTS.cache).parent}{os.pathsep}{os.environ['PATH']}"
    environment = stack.environment | {"PATH": path, "HOME": str(tmp_path), "TEMPORAL_NAMESPACE": name}
    for _ in range(2):
        subprocess.run(["sh", DEPLOY / "compose" / "temporal-namespace.sh"], env=environment, check=True)
    request = ListSearchAttributesRequest(namespace=name)
    made = temporal(lambda client: client.operator_service.list_search_attributes(request)).custom_attributes
    wanted = [f"Nightdesk{part}" for part in ("Status", "Depth", "Batch", "Schedule")]
    assert [made.get(attribute) for attribute in wanted] == [IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD] * 4
