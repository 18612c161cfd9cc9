"""What can be read off the files. test_end_to_end.py runs their commands."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from scrapwatch import settings
from scrapwatch.client import DEFAULT_PORT
from scrapwatch.demo.milling import RA_LIMIT_UM
from tests.servers.programs import POM, prometheus_program
from tests.stack.compose import ROOT, Stack, config, image_setting, read_yaml

PLANT = "stack/plant.yml"
BOTH = pytest.mark.parametrize("overrides", [(), (PLANT,)], ids=["demo", "plant"])


def source(service, path):
    """What a path in a container is outside it: a file of the project, or a volume's name."""
    [mount] = [mount for mount in service["volumes"] if Path(path).is_relative_to(mount["target"])]
    return Path(mount["source"]) / Path(path).relative_to(mount["target"])


def option(service, name):
    words = [piece for word in service["command"] for piece in word.split("=", 1)]
    return words[words.index(name) + 1]


def own_settings(service):
    return settings.load(source(service, option(service, "--config")))


def test_a_real_plant_has_no_demo_and_shares_no_volume_with_it():
    demo, plant = config(), config(PLANT)
    common = {"kafka", "monitor", "summariser", "prometheus", "alertmanager", "grafana"}
    assert (set(demo["services"]), set(plant["services"])) == (common | {"demo"}, common)
    names = [{volume["name"] for volume in stack["volumes"].values()} for stack in (demo, plant)]
    assert names[0].isdisjoint(names[1])
    assert own_settings(plant["services"]["monitor"]).measures == {}
    assert own_settings(demo["services"]["monitor"]).measures["Ra"].upper == RA_LIMIT_UM


@BOTH
def test_images_are_pinned_ports_are_on_loopback_and_project_files_are_read_only(overrides):
    for name, service in config(*overrides)["services"].items():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"]), name
        for port in service.get("ports", []):
            assert (port["host_ip"], port["published"]) == ("127.0.0.1", str(port["target"]))
            assert f"127.0.0.1:{port['target']}" in " ".join(service["healthcheck"]["test"])
        for mount in service["volumes"]:
            assert mount["type"] == "volume" or (mount["read_only"] and Path(mount["source"]).exists()), mount
    assert f"<version>{config()['services']['kafka']['image'].partition(':')[2]}</version>" in POM.read_text()


@BOTH
def test_each_address_names_the_service_that_listens_there(overrides):
    services = config(*overrides)["services"]
    monitor, prometheus = services["monitor"], read_yaml("prometheus/prometheus.yml")
    assert option(monitor, "--port") == monitor["ports"][0]["published"] == str(DEFAULT_PORT)
    assert image_setting("EXPOSE") == [str(DEFAULT_PORT)]
    assert option(monitor, "--host") == "0.0.0.0"
    assert own_settings(monitor).service.url == f"http://localhost:{DEFAULT_PORT}"
    assert prometheus["scrape_configs"][0]["static_configs"] == [{"targets": [f"monitor:{DEFAULT_PORT}"]}]

    def address(name):
        return option(services[name], "--web.listen-address").replace("0.0.0.0", name)

    assert prometheus["alerting"]["alertmanagers"][0]["static_configs"] == [{"targets": [address("alertmanager")]}]
    [datasource] = read_yaml("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert datasource["url"] == f"http://{address('prometheus')}"
    assert datasource["jsonData"]["timeInterval"] == prometheus["global"]["scrape_interval"]

    [broker] = own_settings(monitor).kafka.brokers
    kafka = services["kafka"]["environment"]
    assert broker.startswith("kafka:")
    assert f"STACK://{broker}" in kafka["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"STACK://{broker.replace('kafka', '0.0.0.0')}" in kafka["KAFKA_LISTENERS"].split(",")
    assert own_settings(services["summariser"]) == own_settings(monitor)
    if demo := services.get("demo"):
        assert (option(demo, "--kafka"), option(demo, "--url")) == (broker, f"http://monitor:{DEFAULT_PORT}")


@BOTH
def test_each_path_lies_on_its_own_services_mount(overrides):
    services = config(*overrides)["services"]
    monitor, prometheus, alertmanager, kafka = (services[n] for n in ("monitor", "prometheus", "alertmanager", "kafka"))
    assert source(monitor, own_settings(monitor).service.data) == Path("monitor")
    assert source(kafka, kafka["environment"]["KAFKA_LOG_DIRS"]) == Path("kafka")
    assert source(prometheus, option(prometheus, "--storage.tsdb.path")) == Path("prometheus")
    assert source(prometheus, option(prometheus, "--config.file")) == ROOT / "prometheus/prometheus.yml"
    assert source(alertmanager, option(alertmanager, "--storage.path")) == Path("alertmanager")
    assert source(alertmanager, option(alertmanager, "--config.file")) == ROOT / "prometheus/alertmanager.yml"

    grafana = services["grafana"]
    [provider] = read_yaml(source(grafana, "/etc/grafana/provisioning/dashboards/scrapwatch.yml"))["providers"]
    assert source(grafana, provider["options"]["path"]) == ROOT / "grafana/dashboards"
    assert source(grafana, "/etc/grafana/provisioning/datasources/prometheus.yml").is_file()
    assert source(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()


@pytest.mark.parametrize("name", ["monitor", "summariser"])
def test_a_plants_secrets_and_certificates_reach_its_containers(name, tmp_path):
    code = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("stream/**/*.py"))
    secrets = {variable: f"a $ecret #{n}" for n, variable in enumerate(re.findall(r'"(SCRAPWATCH_\w+)"', code))}
    assert "SCRAPWATCH_KAFKA_PASSWORD" in secrets
    (tmp_path / ".env").write_text("".join(f"{variable}='{value}'\n" for variable, value in secrets.items()))
    service = config(PLANT, env_file=tmp_path / ".env")["services"][name]
    assert {variable: service["environment"][variable].replace("$$", "$") for variable in secrets} == secrets

    example = source(service, option(service, "--config")).read_text(encoding="utf-8")
    (tmp_path / "plant.toml").write_text(re.sub(r"(?m)^# (?=\w+ = )", "", example), encoding="utf-8")
    assert source(service, settings.load(tmp_path / "plant.toml").kafka.ca_file) == ROOT / "stack/certificates/ca.pem"


def test_the_example_of_a_followed_folder_lies_on_its_mount_which_cannot_be_written(tmp_path):
    (tmp_path / "plant.yml").write_text((ROOT / PLANT).read_text(encoding="utf-8").replace("# - ", "- "))
    monitor = config(tmp_path / "plant.yml")["services"]["monitor"]
    example = source(monitor, option(monitor, "--config")).read_text(encoding="utf-8")
    (tmp_path / "plant.toml").write_text(re.sub(r"(?m)^#(?=\S)", "", example), encoding="utf-8")
    own = settings.load(tmp_path / "plant.toml")
    assert (source(monitor, own.folder["cmm-1"].path), own.mqtt.username) == (Path("/mnt/gauges/cmm-1"), "scrapwatch")
    assert all(mount["read_only"] for mount in monitor["volumes"] if mount["type"] == "bind")


def test_grafana_keeps_its_plugins_and_puts_the_dashboards_in_a_folder():
    assert config()["services"]["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"] == "false"
    [provider] = read_yaml("grafana/provisioning/dashboards/scrapwatch.yml")["providers"]
    assert provider["folder"] == "Scrapwatch"


def test_the_token_is_shared_by_group_and_grafana_has_no_account():
    services = config()["services"]
    token = source(services["monitor"], own_settings(services["monitor"]).service.token_file)
    [job] = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    assert source(services["prometheus"], job["authorization"]["credentials_file"]) == token
    assert source(services["demo"], re.search(r"cat (\S+)\)", services["demo"]["entrypoint"][2])[1]) == token
    user, group = image_setting("USER")[0].split(":")
    assert int(user) > 0
    assert services["prometheus"]["group_add"] == [group]
    owned = re.search(rf"install -d -o {user} -g {group} -m 0750 (.+)", (ROOT / "Dockerfile").read_text())[1].split()
    assert {mount["target"] for mount in services["monitor"]["volumes"] if mount["type"] == "volume"} == set(owned)

    grafana = services["grafana"]["environment"]
    assert grafana["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert grafana["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def test_the_image_is_built_from_all_that_the_package_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {*packages, project["project"]["readme"], "pyproject.toml", "constraints.txt"}
    copied = {name for words in image_setting("COPY") if not words.startswith("--") for name in words.split()[:-1]}
    assert copied == needed == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)
    [extras] = image_setting("ARG")
    assert set(extras.removeprefix("EXTRAS=").split(",")) == set(project["project"]["optional-dependencies"])
    assert all(re.match(r"python:3\.\d+\.\d+-", image) for image in image_setting("FROM"))


def test_promtool_accepts_the_configuration_and_its_rules(tmp_path):
    Stack(tmp_path)
    (tmp_path / "volumes/token/token").touch()
    command = [prometheus_program("promtool"), "check", "config", tmp_path / "prometheus/prometheus.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 rule files found" in done.stdout
