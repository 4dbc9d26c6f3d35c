import csv
import re
import shlex

BLOCK = re.compile(r"Save this as `(\S+)`.*?```yaml\n(.*?)```|```sh\n(.*?)```", re.DOTALL)


def follow(netweave, page):
    """Saves the page's files and runs its commands, and returns what each printed."""
    outputs = []
    for name, text, commands in BLOCK.findall(page.read_text()):
        if name:
            (netweave.folder / name).write_text(text)
        outputs += [netweave(*shlex.split(line)[1:]).stdout for line in commands.splitlines()]
    return outputs


def test_the_tutorial_works_as_written(netweave, root, tmp_path):
    outputs = follow(netweave, root / "docs/tutorial.md")
    assert "incast" in outputs[2]
    assert "busbw" in outputs[-1]
    assert len((tmp_path / "kmin/summary.csv").read_text().splitlines()) == 1 + 3 * 3
    assert "<svg" in (tmp_path / "kmin.svg").read_text()
    assert (tmp_path / "both.html").exists()


def test_the_worked_message_takes_the_times_that_the_manual_computes(netweave, root):
    page = root / "docs/message.md"
    summary, table = follow(netweave, page)
    (message,) = csv.DictReader(table.splitlines())
    for column in ("start_ps", "delivered_ps", "finish_ps"):
        assert f"| {int(message[column]) / 1000:,g} |" in page.read_text()
    assert re.search(r"collective time +(\S+ us)", summary)[1] in page.read_text()
