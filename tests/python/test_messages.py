"""Python learns of warnings, errors and progress from --messages, and never from stderr."""

import json

import pytest

import netweave as nw


def messages(netweave, *words, code):
    with (netweave.folder / "messages").open("w+") as file:
        netweave("--messages", file.fileno(), *words, code=code, pass_fds=[file.fileno()])
        file.seek(0)
        return [json.loads(line) for line in file]


@pytest.fixture
def program(netweave, monkeypatch):
    """Puts a shell script in the program's place."""

    def program(script):
        path = netweave.folder / "wrapper"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("NETWEAVE", str(path))

    return program


@pytest.mark.parametrize(
    ("change", "code", "kind", "errors"),
    [
        ("seed=2", 0, "success", 0),
        ("topology.host=3", 2, "bad_input", 1),
        ("expect={flows.total: 2}", 4, "expectation_missed", 1),
    ],
)
def test_the_last_message_has_the_kind_of_the_end(netweave, tiny, change, code, kind, errors):
    *earlier, last = messages(netweave, "run", netweave.write(tiny), "--set", change, code=code)
    assert last == {"type": "end", "kind": kind, "exit_code": code}
    assert [each["type"] for each in earlier] == ["error"] * errors


def test_the_errors_of_a_commands_python_part_are_messages_too(netweave):
    error, end = messages(netweave, "export", "gone.h5", "-o", "a.parquet", code=2)
    assert error == {"type": "error", "text": f"{netweave.folder}/gone.h5: there is no such file"}
    assert end["kind"] == "bad_input"


def test_a_descriptor_that_is_not_open_is_refused(netweave):
    assert "--messages: descriptor 99 is not open" in netweave.refuses("--messages=99", "list")


def test_nothing_comes_from_the_standard_error(netweave, program, tiny):
    program(f'echo "warning: noise" >&2; exec "{netweave.path}" "$@" 2>/dev/null')
    with pytest.warns(UserWarning, match="has no effect") as caught:
        nw.run(tiny, set={"nccl.NCCL_ALGO": "ring"})
    assert [each.filename for each in caught] == [__file__]
    with pytest.raises(nw.InputError, match=r"^--set topology.host=3: .*'hosts'\?$"):
        nw.check(tiny, set={"topology.host": 3})


def test_a_crash_is_no_input_error_whatever_its_code(program, tiny):
    program("echo cannot load a library >&2; exit 2")
    with pytest.raises(nw.NetweaveError, match="code 2: cannot load a library") as caught:
        nw.run(tiny)
    assert not isinstance(caught.value, nw.InputError)


@pytest.mark.parametrize("command", [nw.run, nw.sweep])
def test_a_function_follows_the_progress_and_can_end_the_work(incast, tmp_path, command):
    incast["workloads"][0]["size"] = "1TB"
    seen = []

    def follow(fraction, text):
        seen.append((fraction, text))
        if len(seen) == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        command(incast | {"sweep": {"repeats": 1}}, tmp_path / "out", progress=follow)
    assert 0 <= seen[0][0] <= seen[1][0] < 0.01
    assert seen[0][1].startswith("0%")
    assert not list(tmp_path.rglob("*.tmp"))
