"""The manual's links lead somewhere, and its scenarios can be set up."""

import re
from pathlib import Path
from subprocess import run

import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What a fragment may leave out. The switches and hosts are those that the manual names.
SURROUNDINGS = {
    "topology": {"kind": "leaf_spine", "leaves": 8, "hosts_per_leaf": 4, "spines": 4},
    "workloads": [{"kind": "permutation", "size": "1MB"}],
}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    for target in re.findall(r"\]\((?!https:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def scenarios():
    for page in PAGES:
        blocks = re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
        for number, block in enumerate(blocks if page.stem != "reference" else []):
            keys = yaml.load(block, yaml.BaseLoader)
            keys = {"workloads": keys} if isinstance(keys, list) else keys
            if "vary" not in keys:  # a study
                yield pytest.param(keys, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


@pytest.mark.parametrize("keys", list(scenarios()))
def test_a_scenario_lacks_at_most_the_readers_own_files(netweave, keys):
    done = run(
        [netweave.path, "check", "-"],
        input=yaml.safe_dump(SURROUNDINGS | keys),
        cwd=ROOT / "configs/examples",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 or "there is no file" in done.stderr, done.stderr
