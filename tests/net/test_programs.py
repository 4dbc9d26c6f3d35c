"""The seams of the switch, through plug-ins whose results have closed forms."""

import json
import re

import pytest

US = 10**6
PACKET = 80_000  # picoseconds for 1,000 B at 100 Gb/s
STAR = {"kind": "star", "hosts": 3, "link": {"rate": "100Gbps", "delay": "1us"}}
BARE = {"mtu": 1000, "header": 0, "ack": 100, "cc": "none", "auto_rto": "queues"}


@pytest.fixture(scope="module", autouse=True)
def _one_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def plugin(root):
    return f"--plugin={root}/tests/net/models/hooks.cpp"


def star(senders, packets, transport=(), **switch):
    """Each sender sends so many packets to host 0 at line rate."""
    flows = [{"src": 1 + each, "dst": 0, "size": 1000 * packets} for each in range(senders)]
    whole = {"topology": STAR, "switch": {"ecn": "off"} | switch}
    whole["transport"] = BARE | dict(transport)
    return whole | {"workloads": [{"kind": "flows", "flows": flows}]}


@pytest.mark.parametrize("flow_control", ["none", "pfc", "credit"])
def test_held_packets_leave_in_order_and_a_periodic_timer_lets_the_run_end(
    netweave, plugin, flow_control
):
    summary = netweave.run(star(1, 10, programs=["gate"], flow_control=flow_control), plugin)
    # They leave from 100 us on, and the last one's ACK returns over two links.
    assert summary["fct_ps"]["max"] == 100 * US + 10 * PACKET + 3 * US + 2 * PACKET / 10
    assert (summary["status"], summary["packets"]["reordered"]) == ("complete", 0)


def test_held_packets_take_buffer(netweave, plugin):
    whole = star(1, 500, programs=["gate"], threshold={"kind": "static", "limit": "50KB"})
    summary = netweave.run(whole, plugin)
    assert summary["pfc"]["pauses"] > 0 == summary["packets"]["dropped"]
    assert summary["flows"]["finished"] == 1


@pytest.mark.parametrize(("flow_control", "queue"), [("pfc", 500_000), ("none", 50_000)])
def test_packets_in_a_programs_memory_take_buffer_once_released(
    netweave, plugin, flow_control, queue
):
    gate = {"kind": "gate", "has_memory": True}
    threshold = {"kind": "static", "limit": "50KB"}
    whole = star(1, 500, programs=[gate], threshold=threshold, flow_control=flow_control)
    whole["transport"]["rto"] = "1ms"
    summary = netweave.run(whole, plugin)
    assert (summary["links"]["max_queue_bytes"], summary["flows"]["finished"]) == (queue, 1)
    assert summary["packets"]["dropped"] == 500 - queue / 1000


def test_a_held_reply_wakes_a_timer(netweave, plugin):
    """The data waits from 1.08 to 2 us, and its ACK from 4.088 to 5 us."""
    summary = netweave.run(star(1, 1, programs=["slots"]), plugin)
    assert summary["fct_ps"]["max"] == 6 * US + PACKET / 10


def test_probes_pass_other_switches_and_end_at_a_host(netweave, plugin):
    topology = {"kind": "leaf_spine", "leaves": 2, "hosts_per_leaf": 1, "spines": 1}
    summary = netweave.run(star(1, 1, programs=["prober"]) | {"topology": topology}, plugin)
    # The far leaf's probe meets two switches, and the spine's one.
    assert (summary["status"], summary["program"]["prober"]["seen"]) == ("complete", 3)


@pytest.mark.parametrize(
    ("keys", "time"),
    [
        ({"scheduler": {"strict": [6, 7]}}, 5),
        ({"ecn": {"time": "5us"}}, 5),
        ({"ecn": {"time": "7us"}}, 7),
        ({"ecn": {"time": "600ns"}}, 0.6),
    ],
)
def test_a_change_replaces_only_the_models_that_it_alters(netweave, plugin, keys, time):
    whole = star(1, 100, ecn={"kind": "alarm", "time": "5us"})
    whole["switch"]["overrides"] = [{"at": "100ns", "set": keys}]
    assert netweave.run(whole, plugin)["ecn"]["alarm"]["times"] == time * US


@pytest.mark.parametrize("at", [0, "1us"])
def test_an_override_without_effect_is_named(netweave, at):
    curve = {"rate": "100Gbps", "kmin": "1KB", "kmax": "2KB", "pmax": 1}
    whole = star(2, 100, ecn={"by_rate": [curve]})
    whole["switch"]["overrides"] = [{"at": at, "set": {"ecn": {"kmin": 0, "at": "enqueue"}}}]
    (warning,) = (text for text in netweave.run(whole)["warnings"] if "overrides" in text)
    assert "set.ecn.kmin: has no effect, as switch.ecn.by_rate" in warning


def test_workloads_that_share_a_program_must_agree(netweave, plugin):
    whole = star(1, 1, {"cc": "witness"})
    whole["workloads"].append(whole["workloads"][0] | {"transport": {"cc": {"overhead": 4}}})
    assert "one program for both" in netweave.refuses("run", netweave.write(whole), plugin)


@pytest.mark.parametrize("switches", ["leaf0", "spine*"])
@pytest.mark.parametrize("routing", ["conga", "conweave"])
def test_leaves_that_talk_to_each_other_all_have_the_scheme(netweave, switches, routing):
    whole = star(1, 1, overrides=[{"switches": [switches], "set": {"routing": routing}}])
    whole["topology"] = {"kind": "leaf_spine", "leaves": 2, "hosts_per_leaf": 1, "spines": 2}
    assert "needs every leaf" in netweave.refuses("check", netweave.write(whole))


@pytest.mark.parametrize(("chunk", "resent"), [(None, 3), (1000, 3), (3000, 4), (7000, 7)])
def test_a_loss_restarts_its_chunk(netweave, plugin, chunk, resent):
    """Of packets 0 to 6, packet 4 is lost."""
    recovery = {"kind": "go_back_n", "chunk": chunk}
    summary = netweave.run(star(1, 7, {"recovery": recovery}, programs=["meddler"]), plugin)
    assert summary["packets"]["retransmitted"] == resent
    assert summary["flows"]["delivered_bytes"] == 7000
    assert summary["sim_time_ps"] < 10 * US  # two round trips, and no timeout


def test_without_pacing_a_window_leaves_at_line_rate(netweave):
    def time(**transport):
        return netweave.run(star(2, 1000, transport, ecn={"kmin": 0, "kmax": 0}))["sim_time_ps"]

    assert time(cc="dcqcn", pace=False) == pytest.approx(time(cc="none"), rel=0.001)
    assert time(cc="dcqcn") > 1.5 * time(cc="none")


def test_the_switch_counts_what_a_program_drops_and_marks(netweave, plugin):
    whole = star(2, 100, {"recovery": "selective"}, programs=["meddler"])
    one, two = (netweave.run(whole, plugin, f"--threads={count}") for count in (1, 2))
    seen = one["program"]["meddler"]
    assert one["drops"]["program"] == seen["dropped"] == one["packets"]["ecn_marked"] == 2
    assert (seen["left"], one["flows"]["finished"], one["digest"]) == (200, 2, two["digest"])
    # Two senders fill one port, whose queue grows by a packet in each packet's time.
    assert seen["waited"] == pytest.approx(100 * PACKET, 0.03)


def test_a_program_that_leaves_the_routes_is_named(netweave, plugin):
    whole = netweave.write(star(1, 1, programs=[{"kind": "meddler", "cheats": True}]))
    assert "a model at switch0 chose a port that is not among" in netweave.refuses(
        "run", whole, plugin
    )


def test_an_admission_of_ones_own(netweave, plugin):
    whole = star(2, 100, {"recovery": "selective"}, threshold="ten_packets", flow_control="none")
    summary = netweave.run(whole, plugin)
    assert (summary["links"]["max_queue_bytes"], summary["flows"]["finished"]) == (10_000, 2)


def test_a_marking_of_ones_own(netweave, plugin):
    """Packet n of the 200 waits for (n + 1) // 2 packets, so the last 99 wait for over 50."""
    assert netweave.run(star(2, 100, ecn="sojourn"), plugin)["packets"]["ecn_marked"] == 99


def test_a_scheduler_of_ones_own(netweave, plugin):
    whole = star(2, 100, scheduler="lowest_first", flow_control="none")
    flows = whole["workloads"][0]["flows"]
    whole["workloads"] = [{"kind": "flows", "flows": [flows[n]], "class": 1 + n} for n in (0, 1)]
    first, second = (job["fct_ps"]["max"] for job in netweave.run(whole, plugin)["workloads"])
    assert second - first == pytest.approx(100 * PACKET, abs=PACKET)
    message = netweave.refuses("run", "scenario.yaml", plugin, "--set=engine=flow")
    assert "shares a port by rules of its own" in message


def test_what_a_control_is_told(netweave, plugin):
    whole = star(2, 100, {"cc": "witness"})
    whole["workloads"][0]["flows"] = [{"src": n, "dst": 2, "size": 100_000} for n in (0, 1)]
    seen = netweave.run(whole, plugin)["cc"]["witness"]
    assert (seen["rows"], seen["bytes"], seen["echoed"]) == (2, 200_000, 2 * sum(range(100)))
    assert seen["rtt"] == 2 * (4 * US + 2 * 1.1 * PACKET)
    assert seen["queueing"] == 100 * PACKET
    assert seen["one_way"] == 2 * (US + PACKET) + 100 * PACKET


def test_marks_follow_a_change_at_a_given_time(netweave):
    """Packet n leaves at 1 us and n + 1 packets, and all but the last leave some behind."""
    change = {"at": f"{US + 100 * PACKET + 1}ps", "set": {"ecn": {"kmin": 0, "kmax": 0}}}
    whole = star(2, 100, overrides=[change])
    assert netweave.run(whole)["packets"]["ecn_marked"] == 99
    assert "during the run" in netweave.refuses("run", "scenario.yaml", "--set=engine=flow")


def test_one_switch_has_settings_of_its_own(netweave):
    def time(**switch):
        topology = {"kind": "leaf_spine", "leaves": 2, "hosts_per_leaf": 1, "spines": 1}
        return netweave.run(star(1, 1, **switch) | {"topology": topology})["sim_time_ps"]

    slow = {"set": {"latency": "5us"}}
    assert time(overrides=[slow | {"switches": ["leaf1"]}]) - time() == 2 * 5 * US
    assert time(overrides=[slow | {"switches": ["leaf*"]}]) - time() == 4 * 5 * US


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"switches": ["tor*"], "set": {}}, "no switch outside the servers is called 'tor*'"),
        ({"at": "1ms", "set": {"buffer": "1MB"}}, "switch.buffer cannot change during a run"),
        ({"at": "1ms", "set": {"ecn": {"kmni": 1}}}, "did you mean 'kmin'"),
        ({"at": "1ms", "set": {"ecn": {"kmin": "2KB", "kmax": "1KB"}}}, "below kmin"),
        ({"at": "1ms", "set": {"ecn.kmin": 1}}, "as {ecn: {kmin: 100KB}}"),
        ({"set": "ecn"}, "expected keys of a switch"),
    ],
)
def test_a_bad_override_is_refused_before_the_run(netweave, override, message):
    assert message in netweave.refuses("check", netweave.write(star(1, 1, overrides=[override])))


def test_the_manuals_program_keeps_the_queue_short(netweave, root, incast):
    page = (root / "docs/switch-programs.md").read_text()
    (source,) = re.findall(r"```cpp\n(.*?)```", page, re.DOTALL)
    assert len(source.splitlines()) < 100
    (netweave.folder / "warning.cpp").write_text(source)
    incast["transport"] = {"cc": "heeding"}
    unwarned = netweave.run(incast, "--plugin=warning.cpp")
    words = [
        "run",
        "scenario.yaml",
        "--json",
        "--plugin=warning.cpp",
        "--set=switch.programs=[warning]",
    ]
    warned = json.loads(netweave(*words).stdout)
    assert warned["links"]["max_queue_bytes"] < 0.6 * unwarned["links"]["max_queue_bytes"]
    assert warned["sim_time_ps"] < 1.1 * unwarned["sim_time_ps"]
    extra = warned["packets"]["sent"] - unwarned["packets"]["sent"]
    assert extra == warned["program"]["warning"]["sent"] > 0


def test_feedback_crosses_virtual_channels_in_a_class_that_no_host_uses(netweave):
    summary = netweave.run(
        {
            "extends": "roce-100g",
            "topology": {"kind": "torus", "dims": [6]},
            "transport": {"cc": "bolt", "ack_class": "data"},
            "workloads": [{"kind": "incast", "senders": 5, "dst": 0, "size": "200KB"}],
        }
    )
    assert summary["status"] == "complete"
    assert summary["cc"]["bolt"]["reports"] > 0
