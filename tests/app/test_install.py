import json
import subprocess

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(lab CXX)
find_package(netweave REQUIRED)
add_executable(lab halving.cpp)
target_link_libraries(lab PRIVATE netweave::netweave netweave::main)
"""


def test_another_project_adds_the_manuals_control(netweave, root, incast, tmp_path):
    def cmake(*words):
        subprocess.run(["cmake", *words], cwd=tmp_path, check=True)

    incast["switch"] = {"buffer": "16MiB"}
    uncontrolled = netweave.run(incast, "--set", "transport.cc=none")
    digest = netweave.run(incast)["digest"]
    manual = (root / "docs/adding-a-control.md").read_text()
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "halving.cpp").write_text(manual.split("```cpp\n")[1].split("```")[0])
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
