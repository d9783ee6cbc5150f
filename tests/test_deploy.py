import json
import os
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.support import COMMAND, process, write_csv

DEPLOY = Path(__file__).parent.parent / "deploy"


def test_the_volume_and_the_pods_are_valid_kubernetes():
    claim, job = yaml.safe_load_all((DEPLOY / "rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}} | group["template"] for group in groups]
    for resource in (claim, *pods):
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    pods[0]["spec"]["containers"][0]["volumeMount"] = []
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pods[0], kubernetes_validate.latest_version(), strict=True)


def test_the_same_command_starts_a_run_and_then_resumes_it(tmp_path):
    data = write_csv(tmp_path / "my data.csv", process())
    command = [DEPLOY / "start-or-resume.sh", tmp_path / "my run", "fit", data, "-t", "y", "--engine", "threads"]
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}", "DEADLINE": "6s"}
    seconds = []
    for _ in range(2):
        subprocess.run([*command, "--time-limit", "1h"], env=environment, check=True, capture_output=True)
        seconds.append(json.loads((tmp_path / "my run" / "result.json").read_text())["search"]["seconds"])
    assert seconds[1] > seconds[0]
