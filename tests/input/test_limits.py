"""Past each limit in docs/scenarios.md, the program names it before it has taken a GiB."""

import gzip
import resource

import h5py
import pytest

STAR = "topology: {kind: star, hosts: 4}\n"
ONE_FLOW = "workloads: [{kind: flows, flows: [{src: 0, dst: 1, size: 1KB}]}]\n"
SMALL = STAR + ONE_FLOW
MIB = 1 << 20
MILLION = "{from: 1, to: 1000000, step: 1}"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def fabric(keys):
    return f"topology: {{{keys}}}\n{ONE_FLOW}"


def work(keys, topology=STAR):
    return f"{topology}workloads: [{{{keys}}}]\n"


def laughs(first):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    return "\n".join([f"a0: &a0 {first}", *levels])


def repeated(head, line, count):
    def write(path):
        with path.open("wb") as file:
            file.write(head)
            for _ in range(count // 100_000):
                file.write(line * 100_000)

    return write


def sparse(path):
    with path.open("wb") as file:
        file.truncate((4 << 30) + 1)


def text(content):
    return lambda path: path.write_text(content)


def gzipped_zeros(mebibytes):
    return lambda path: path.write_bytes(gzip.compress(bytes(MIB)) * mebibytes)


def one_gzipped_member(path):
    with gzip.open(path, "wb", compresslevel=1) as file:
        for _ in range(600):
            file.write(bytes(MIB))


def chakra_ranks(path):
    for rank in range(11):
        path.with_name(f"input.{rank}.et.gz").write_bytes(gzip.compress(bytes(9_500_000)))


def chain_of_switches(count):
    """Each has a host."""
    links = [(host, count + host) for host in range(count)]
    links += [(switch, switch + 1) for switch in range(count, 2 * count - 1)]
    lines = [f"{2 * count} {count} {len(links)}", " ".join(map(str, range(count, 2 * count)))]
    return text("\n".join(lines + [f"{one} {other} 1Gbps 1us 0" for one, other in links]))


def many_layers(path):
    path.write_text("extends: [" + ", ".join(["roce-100g"] * 256) + "]")


NODES = "the limits are 4000000 and 8000000"
LINK_FILE = "kind: file, path: input, format: "
AICB = b"HYBRID_TRANSFORMER model_parallel_NPU_group: 1 pp: 1024 all_gpus: 1024\n100000\n"
WIDE = "topology: {kind: leaf_spine, leaves: 32, hosts_per_leaf: 32, spines: 2}\n"
CHAIN = ", ".join(f"$v{n}: $v{n + 1}" for n in range(40))

# The scenario, the words that name the limit, and what writes the file `input`.
CASES = {
    "star": (fabric("kind: star, hosts: 1e9"), "limit is"),
    "fat tree": (fabric("kind: fat_tree, k: 256"), NODES),
    "leaf and spine": (
        fabric("kind: leaf_spine, leaves: 4096, hosts_per_leaf: 1024, spines: 2"),
        NODES,
    ),
    "torus": (fabric("kind: torus, dims: [200, 200, 200]"), NODES),
    "link list": (fabric(LINK_FILE + "hpcc"), NODES, text("4000001 1 1\n0\n0 1 1Gbps 1us 0")),
    "clos file": (
        fabric(LINK_FILE + "htsim"),
        "limit of 4000000",
        text(
            "Nodes 5000000\nTiers 2\nPodsize 5000000\n"
            + "".join(
                f"Tier {tier}\nDownlink_speed_Gbps 1\nDownlink_Latency_ns 1\nRadix_Down 2\n"
                for tier in (0, 1)
            )
        ),
    ),
    "ports": (
        fabric("kind: leaf_spine, leaves: 2, hosts_per_leaf: 32000, spines: 2"),
        "32002 ports; the limit is 32000",
    ),
    "ports of many leaves": (
        fabric("kind: leaf_spine, leaves: 120, hosts_per_leaf: 32000, spines: 2"),
        "leaf0 has 32002 ports",
    ),
    "ports of a spine": (
        fabric(
            "kind: leaf_spine, leaves: 32000, hosts_per_leaf: 1, spines: 120, parallel_links: 2"
        ),
        "spine0 has 64000 ports",
    ),
    "ports of a grid": (
        fabric("kind: hyperx, dims: [100], hosts_per_router: 32000"),
        "switch0 has 32099 ports",
    ),
    "ports of a dragonfly": (
        fabric("kind: dragonfly, routers_per_group: 10, hosts_per_router: 32000, global_links: 1"),
        "switch0 has 32010 ports",
    ),
    "hops of a small torus": (fabric("kind: torus, dims: [508, 3]"), "257 hops; the limit is 255"),
    "hops of a large torus": (fabric("kind: torus, dims: [999, 500, 3]"), "752 hops; the limit"),
    "hops": (fabric(LINK_FILE + "hpcc"), "256 hops; the limit is 255", chain_of_switches(255)),
    "routing table": (fabric(LINK_FILE + "hpcc"), "limit is 250000000", chain_of_switches(16_000)),
    "drawn flows": (
        work("kind: poisson, load: 0.9, sizes: 1KB, duration: 10s"),
        "limit is 20000000",
    ),
    "announced flows": (
        work("kind: flows, format: hpcc, path: input"),
        "limit of 20000000",
        text("20000001\n"),
    ),
    "listed flows": (
        work("kind: flows, format: csv, path: input"),
        "limit of 20000000",
        repeated(b"src,dst,size\n", b"0,1,1000\n", 20_100_000),
    ),
    "collectives": (
        work(
            "kind: collective, op: all_to_all, size: 1GiB", "topology: {kind: star, hosts: 4000}\n"
        ),
        "limit of 20000000",
    ),
    "calls of all groups": (
        work(
            "kind: training, model: llama3_8b, parallelism: {tensor: 2}, iterations: 100000",
            "topology: {kind: star, hosts: 16}\n",
        ),
        "limit of 100000000 collectives",
    ),
    "queue pairs": (
        work(
            "kind: collective, op: all_to_all, size: 1GiB, nccl: {NCCL_IB_QPS_PER_CONNECTION: 4}",
            "topology: {kind: star, hosts: 2048}\n",
        ),
        "limit of 20000000",
    ),
    "the transport's queue pairs": (
        work(
            "kind: collective, op: all_to_all, size: 1GiB, algorithm: pairwise",
            "topology: {kind: star, hosts: 2048}\ntransport: {paths: qps}\n",
        ),
        "limit of 20000000",
    ),
    "file size": (work("kind: flows, format: csv, path: input"), "limit of 4GiB", sparse),
    "goal lines": (
        work("kind: trace, format: goal, path: input"),
        "limit of 100000000",
        repeated(b"num_ranks 1\n", b"\n", 100_000_000),
    ),
    "goal ranks": (
        work("kind: trace, format: goal, path: input"),
        "1 to 1000000",
        text("num_ranks 1000001"),
    ),
    "aicb passes": (
        work("kind: trace, path: input", WIDE),
        "limit is 100000000",
        repeated(AICB, b"a -1 1 NONE 0 1 NONE 0 1 NONE 0 0\n", 100_000),
    ),
    "chakra size": (work("kind: trace, format: chakra, path: input"), "limit of 4GiB", sparse),
    "chakra nodes": (
        work("kind: trace, format: chakra, path: input"),
        "more nodes than the limit of 10000000",
        gzipped_zeros(10),
    ),
    "decompressed size": (
        work("kind: trace, format: chakra, path: input"),
        "limit of 512MiB",
        gzipped_zeros(2000),
    ),
    "announced size": (
        work("kind: trace, format: chakra, path: input"),
        "limit of 512MiB",
        one_gzipped_member,
    ),
    "chakra nodes of all ranks": (
        work("kind: trace, format: chakra, path: input", WIDE),
        "more nodes than the limit of 100000000",
        chakra_ranks,
    ),
    "flaps": (
        SMALL + "faults: [{kind: link_flap, link: all, down: 1ns, up: 1ns, until: 1s}]",
        "limit of 10000000",
    ),
    "nesting": ("name: " + "[" * 65 + "]" * 65, "limit of 64"),
    "brackets": ("name: " + "[" * 5_000_000, "limit of 64"),
    "nesting by alias": (f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "limit of 64"),
    "aliases": (laughs("x"), "limit of 1000000"),
    "aliases of a long text": (laughs("x" * 100_000), "limit of 1000000"),
    "extends cycle": ("extends: input", "in a cycle", text("extends: scenario.yaml")),
    "extends layers": ("extends: input", "limit of 256", many_layers),
    "telemetry cells": (
        work("kind: permutation, size: 100GB", WIDE) + "telemetry: {interval: 1us}",
        "limit is 250000000",
    ),
    "sweep range": (SMALL + "sweep: {grid: {$a: {from: 0, to: 1e9, step: 1}}}", "limit of 1000000"),
    "sweep grid": (
        SMALL + f"sweep: {{grid: {{{', '.join(f'$a{n}: {MILLION}' for n in range(20))}}}}}",
        "limit of 1000000",
    ),
    "sweep union": (
        SMALL + f"sweep: {{union: [&a {{grid: {{$a: {MILLION}}}}}, *a]}}",
        "limit of 1000000",
    ),
    "sweep repeats": (
        SMALL + f"sweep: {{grid: {{$a: {MILLION}}}, repeats: 2}}",
        "limit of 1000000",
    ),
    "sweep repeats after a filter": (
        SMALL + "sweep: {grid: {$a: {from: 1, to: 2000, step: 1}}, filter: $a > 1, repeats: 1000}",
        "limit of 1000000",
    ),
    "sweep path": (SMALL + f"sweep: {{cases: [{{{'a.' * 64}a: 1}}]}}", "limit of 64"),
    "sweep formulas": (SMALL + f"sweep: {{derive: {{{CHAIN}}}}}", "limit of 32"),
    "sweep brackets": (SMALL + f"sweep: {{filter: '{'(' * 100_000}'}}", "limit is 200"),
}


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_it_is_named(netweave, case):
    scenario, limit, *writers = CASES[case]
    file = netweave.folder / "input"
    for write in writers:
        write(file)
    command = ["sweep", "-o", "out", "-j", 1] if case.startswith("sweep") else ["check"]
    message = netweave(*command, netweave.write(scenario), code=2, preexec_fn=cap_memory).stderr
    file.unlink(missing_ok=True)
    assert limit in message


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_slip_in_expect_does_not_wait_for_the_fabric(netweave, command):
    scenario = fabric("kind: fat_tree, k: 200") + "expect: {packets.droped: 0}"
    message = netweave.refuses(command, netweave.write(scenario), preexec_fn=cap_memory)
    assert "did you mean 'packets.dropped'" in message


def test_default_telemetry_says_that_its_interval_grew(netweave):
    # 12.5 MB take 100 ms: 4,096 rows of 10 us, and then fewer than that of 20 us.
    slow = "topology: {kind: star, hosts: 2, link: {rate: 1Gbps}}\ntransport: {mtu: 1000}\n"
    path = netweave.write(slow + ONE_FLOW.replace("1KB", "12.5MB"))
    done = netweave("run", path, "-o", "out.h5")
    assert "telemetry.interval grew to 20us" in done.stderr
    with h5py.File(netweave.folder / "out.h5") as result:
        lengths = result["telemetry/time_ps"][:] - result["telemetry/start_ps"][:]
    assert (lengths[0], lengths[-2]) == (10_000_000, 20_000_000)
    assert "telemetry" not in netweave("run", netweave.write(SMALL), "-o", "out.h5").stderr


def test_a_fixed_interval_grows_once_a_run_has_filled_the_limit(netweave):
    # One flow among 2,112 links is too little to foresee it, and its 1.3 s are 130,000 rows.
    slow = WIDE.replace("}", ", link: {rate: 1Gbps}}") + "transport: {mtu: 1000}\n"
    scenario = slow + ONE_FLOW.replace("1KB", "155MB") + "telemetry: {interval: 10us}"
    summary = netweave.run(scenario, "--threads", 1)
    assert any("limit of 250000000 cells" in warning for warning in summary["warnings"])
