"""deploy/ against the schemas of the tools that read it. No container runs here."""

import json
import os
import re
import shutil
import socket
import subprocess
import tomllib
from importlib.metadata import metadata, version
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from packaging.specifiers import SpecifierSet

from qarena.core.errors import InputError
from qarena.store.redis.client import connect
from tests.redis_servers import find_program, free_port, lacking, wait_for_port

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
KUBERNETES = "1.33"


def documents(name):
    return list(yaml.safe_load_all((DEPLOY / name).read_text()))


def cluster_specs():
    [cluster], [job] = documents("kubernetes/raycluster.yaml"), documents("kubernetes/rayjob.yaml")
    return [cluster["spec"], job["spec"]["rayClusterSpec"]]


def pods(spec):
    return [group["template"]["spec"] for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"])]


def redis_container():
    return documents("kubernetes/store.yaml")[-1]["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("kind", ["raycluster", "rayjob"])
def test_kuberay_objects_match_their_schemas(shared, kind):
    validator = jsonschema.Draft7Validator(json.loads((shared / f"data/kuberay/{kind}_v1.json").read_text()))
    [manifest] = documents(f"kubernetes/{kind}.yaml")
    validator.validate(manifest)
    manifest["spec"]["misspelt"] = True
    assert not validator.is_valid(manifest)


def test_core_objects_and_the_ray_pods_match_the_kubernetes_schemas():
    ray_pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, "spec": pod}
        for pod in pods(cluster_specs()[0])
    ]
    for manifest in documents("kubernetes/store.yaml") + ray_pods:
        kubernetes_validate.validate(manifest, KUBERNETES, strict=True)
    ray_pods[0]["spec"]["misspelt"] = True
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(ray_pods[0], KUBERNETES, strict=True)


def test_the_manifests_agree_with_each_other_and_with_this_release():
    cluster, job = cluster_specs()
    assert cluster == job
    assert cluster["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    claim, service, _ = documents("kubernetes/store.yaml")
    assert pods(cluster)[0]["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    for pod in pods(cluster):
        [container] = pod["containers"]
        url, password = container["env"]
        assert container["image"] == f"qarena:{version('qarena')}"
        assert url["value"] == f"redis://{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
        assert password["valueFrom"] == redis_container()["env"][0]["valueFrom"]


def test_the_image_runs_as_the_pods_user_and_installs_an_extra_that_exists():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    [user] = re.findall(r"^USER (\d+)", dockerfile, re.MULTILINE)
    assert int(user) == pods(cluster_specs()[0])[0]["securityContext"]["runAsUser"] != 0
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert re.search(r'"\.\[(\w+)\]"', dockerfile)[1] in extras


def test_compose_accepts_its_file_and_finds_no_secret_in_it():
    compose = [shutil.which("docker-compose") or find_program("docker")]
    compose += ["compose"] * compose[0].endswith("docker")
    if subprocess.run([*compose, "version"], capture_output=True, check=False).returncode:
        lacking("Docker's Compose plugin")
    secrets = {"RAY_AUTH_TOKEN": "s3cret", "QARENA_REDIS_PASSWORD": "s3cret"}
    command = [*compose, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, env=os.environ | secrets))["services"]
    assert set(services) == {"redis", "head", "worker"}
    assert "s3cret" not in json.dumps(services)
    assert not any("ports" in service for service in services.values())


@pytest.mark.parametrize("source", ["compose", "kubernetes"])
def test_the_redis_commands_start_a_server_that_wants_the_password(source, tmp_path):
    port, secret = free_port(), tmp_path / "secret"
    secret.write_text("s3cret\n")
    service = documents("compose.yaml")[0]["services"]["redis"] if source == "compose" else redis_container()
    *shell, script = service["command"]
    script = script.replace("$$", "$").replace("/run/secrets/redis_password", str(secret))
    script = script.replace("redis-server -", f"{find_program()} - --bind 127.0.0.1 --port {port}")
    with subprocess.Popen([*shell, script], cwd=tmp_path, env=os.environ | {"PASSWORD": "s3cret"}) as process:
        try:
            assert wait_for_port(port, process)
            with pytest.raises(InputError, match="password"):
                connect(f"redis://127.0.0.1:{port}")
            assert connect(f"redis://:s3cret@127.0.0.1:{port}").node_info()[0]["maxmemory_policy"] == "noeviction"
        finally:
            process.kill()


@pytest.mark.parametrize("script", ["node.sh", "train.sbatch"])
def test_scripts_pass_shellcheck(script):
    subprocess.run([find_program("shellcheck"), DEPLOY / script], check=True)
    assert os.access(DEPLOY / script, os.X_OK)


def test_the_package_claims_only_pythons_that_ray_supports():
    claimed = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    supported = {line.rpartition(" ")[2] for line in metadata("ray").get_all("Classifier")}
    assert set(claimed.filter(f"3.{minor}" for minor in range(30))) <= supported


def test_a_slurm_job_gets_its_cpus_outlives_a_node_and_keeps_to_a_folder_of_its_own(tmp_path):
    """Slurm, Ray, Redis and qarena are scripts here, and a bare socket stands for the head's port."""
    programs = {
        "hostname": "echo 127.0.0.1",
        "redis-server": "true",
        "ray": "exec sleep 600",
        "srun": f'echo "$@" > {tmp_path}/pipe',
        "qarena": f'cat {tmp_path}/pipe; echo "$QARENA_REQUEST_ID" "$RAY_TMPDIR"',
    }
    os.mkfifo(tmp_path / "pipe")
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_NUM_NODES": "3", "SLURM_CPUS_PER_TASK": "8", "SLURMD_NODENAME": "first"}
    environment = slurm | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    for job in range(5000):
        with socket.socket() as head:
            try:
                head.bind(("127.0.0.1", 20000 + 2 * job))
            except OSError:
                continue
            head.listen()
            environment["SLURM_JOB_ID"] = str(job)
            words = subprocess.check_output([DEPLOY / "train.sbatch"], cwd=ROOT, env=environment, text=True).split()
            break
    assert {"--nodes=2", "--cpus-per-task=8", "--no-kill"} <= set(words[: words.index("deploy/node.sh")])
    assert "#SBATCH --no-kill" in (DEPLOY / "train.sbatch").read_text()
    request, folder = words[-2:]
    assert (request, folder.startswith("/tmp/ray-"), os.path.lexists(folder)) == (f"slurm--{job}", True, False)
