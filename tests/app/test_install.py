import json
import re
import subprocess

import pytest

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(lab CXX)
find_package(netweave REQUIRED)
file(GLOB models *.cpp)
add_executable(lab ${models})
target_link_libraries(lab PRIVATE netweave::netweave netweave::main)
"""


def test_another_project_adds_the_manuals_models(netweave, root, incast, tmp_path):
    def cmake(*words):
        subprocess.run(["cmake", *words], cwd=tmp_path, check=True)

    incast["switch"] = {"buffer": "16MiB"}
    uncontrolled = netweave.run(incast, "--set", "transport.cc=none")
    digest = netweave.run(incast)["digest"]
    manual = (root / "docs/extending.md").read_text()
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    for number, source in enumerate(re.findall(r"```cpp\n(.*?)```", manual, re.DOTALL)):
        (tmp_path / f"model{number}.cpp").write_text(source)
    cmake("--install", netweave.path.parent, "--prefix", tmp_path / "prefix")
    cmake("-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    cmake("--build", "build")

    for program in ("prefix/bin/netweave", "build/lab"):
        netweave.path = tmp_path / program
        assert json.loads(netweave("run", "scenario.yaml", "--json").stdout)["digest"] == digest
    assert "step" in netweave("list", "cc", "halving").stdout
    halving = netweave.run(incast, "--set", "transport.cc=halving")
    assert halving["flows"]["finished"] == 8
    assert halving["pfc"]["pauses"] == 0 < uncontrolled["pfc"]["pauses"]
    # A sweep's workers have the project's models too.
    netweave("sweep", "scenario.yaml", "--set", "sweep.grid={transport.cc: [halving]}", "-o", "out")
    assert halving["digest"] in (tmp_path / "out/summary.csv").read_text()

    # Four flows of 1 MB cross the middle each way, in 4,000 packets of 1,048 B and their 60 B ACKs.
    incast["topology"] = {"kind": "dumbbell", "pairs": 4, "middle": {"rate": "50Gbps"}}
    incast["transport"] = {"cc": "none"}
    shift = netweave.run(incast | {"workloads": [{"kind": "shift", "by": 4, "size": "1MB"}]})
    assert shift["flows"]["finished"] == 8
    assert shift["fct_ps"]["max"] == pytest.approx(4000 * 1108 * 160, rel=0.02)

    # So do four of the root's seven copies.
    call = {"kind": "collective", "op": "broadcast", "algorithm": "fan_out", "protocol": "simple"}
    fan_out = netweave.run(incast | {"workloads": [call | {"size": "4MB"}]})
    assert fan_out["flows"]["delivered_bytes"] == 7 * 4_000_000
    assert fan_out["collective_ps"]["max"] == pytest.approx(16_000 * 1048 * 160, rel=0.2)
