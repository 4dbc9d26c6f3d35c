import json
import subprocess

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(lab CXX)
find_package(netweave REQUIRED)
add_executable(lab ping.cpp)
target_link_libraries(lab PRIVATE netweave::netweave netweave::main)
"""

MODEL = """
#include "workloads/workload.hpp"
using namespace netweave;

static std::unique_ptr<Workload> make(const Settings& settings, Network&) {
  settings.fail("", "reached the lab's own model");
}
static const Registration<WorkloadMaker> registration{
    {.category = "workload", .kind = "ping", .help = "Of the lab."}, make};
"""


def test_another_project_adds_a_model_to_the_installed_program(netweave, incast, tmp_path):
    def cmake(*words):
        subprocess.run(["cmake", *words], cwd=tmp_path, check=True)

    digest = netweave.run(incast)["digest"]
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "ping.cpp").write_text(MODEL)
    cmake("--install", netweave.path.parent, "--prefix", tmp_path / "prefix")
    cmake("-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    cmake("--build", "build")

    for program in ("prefix/bin/netweave", "build/lab"):
        netweave.path = tmp_path / program
        assert json.loads(netweave("run", "scenario.yaml", "--json").stdout)["digest"] == digest
    assert "lab's own model" in netweave.refuses(
        "run", "scenario.yaml", "--set", "workloads=[ping]"
    )
