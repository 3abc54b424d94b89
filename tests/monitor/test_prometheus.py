"""The shipped Prometheus and Grafana files, against a real Prometheus and a live daemon."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.rig.rtsp import free_port

ROOT = Path(__file__).parents[2]
TOOLS, CONFIGS = ROOT / ".tools/prometheus/usr/bin", ROOT / "configs/prometheus"


def promtool(*words, **options):
    result = subprocess.run([TOOLS / "promtool", *words], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_config_is_valid_and_every_rule_passes_its_unit_test():
    promtool("check", "config", CONFIGS / "prometheus.yml")
    promtool("test", "rules", CONFIGS / "shipfire.rules.test.yml")
    alerts = set(re.findall(r"- alert: (\w+)", (CONFIGS / "shipfire.rules.yml").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", (CONFIGS / "shipfire.rules.test.yml").read_text()))


def test_every_dashboard_query_returns_data_and_alarms_and_drills_reach_their_rules(ship, rig, tmp_path):
    daemon = ship({"hold": "fire", "deck": None})
    config = shutil.copytree(CONFIGS, tmp_path / "prometheus") / "prometheus.yml"
    config.write_text(config.read_text().replace(":9556", f":{daemon.metrics_port}").replace(": 5s", ": 1s"))
    address = f"127.0.0.1:{free_port()}"
    words = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address={address}"]
    server = rig(subprocess.Popen([TOOLS / "prometheus", *words], stderr=subprocess.DEVNULL))
    daemon.ask("drill", camera="deck")

    def query(text):
        url = f"http://{address}/api/v1/query?{urlencode({'query': text})}"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as response:
            return [each for each in json.load(response)["data"]["result"] if each["value"][1] != "NaN"]

    try:
        panels = json.loads((ROOT / "configs/grafana/shipfire.json").read_text())["panels"]
        queries = {panel["title"]: panel["targets"][0]["expr"].replace("$instance", ".+") for panel in panels}
        daemon.heard.until(lambda: len(query('ALERTS{alertname=~"ShipfireFire|ShipfireDrill"}') or []) == 2)
        assert [each["metric"]["camera"] for each in query('ALERTS{alertname="ShipfireFire"}')] == ["hold"]
        daemon.heard.until(lambda: all(map(query, queries.values())))
        assert {each["metric"]["camera"]: each["value"][1] for each in query(queries["Cameras"])}["hold"] == "4"
    finally:
        server.kill()
    promtool("check", "metrics", input=daemon.scrape())
    named = set(re.findall(r"shipfire_\w+", (CONFIGS / "shipfire.rules.yml").read_text()))
    assert named <= set(re.findall(r"^\w+", daemon.scrape(), re.M))
