import re
import shlex
import subprocess
import sys

import pytest
from conftest import ROOT

from parley import Grant, Money, canonical, caveats
from parley.stores import open_store

EXAMPLES = ROOT / "examples/python"


def run(*words):
    return subprocess.check_output([sys.executable, EXAMPLES / words[0], *words[1:]], encoding="utf-8")


@pytest.fixture
async def agent_home(home, shopper):
    """A home whose agent has a grant in its wallet."""
    home.mkdir()
    (home / "agent.key").write_text(shopper.agent.expose_seed())
    (home / "principal.pub").write_text(shopper.person.public_key)
    grant = Grant.issue(shopper.person, shopper.agent.public_key, [caveats.per(Money(4000, "USD"))])
    held = canonical({"token": grant, "principal": grant.principal, "issued": 0})
    put = {"key": f"wallet/{grant.holder}/first", "value": held, "keep": "indefinitely", "expect": "any"}
    async with open_store(home / "parley.db") as store:
        await store.apply({"writes": [{"put": put}], "log": []})


def test_decide():
    assert run("decide.py") == "REQUIRE_APPROVAL (per): 52.00 USD is over the limit of 40.00 USD per action\napproved\n"


def test_guarded():
    assert run("guarded.py").startswith("booked\n✗ consent_required: ")


def test_refunds():
    assert run("refunds.py") == "refunded 4000 on order 7\n" * 2


def test_notes(agent_home):
    output = run("take_note.py", f"stdio:{shlex.join([sys.executable, str(EXAMPLES / 'notes.py'), '--stdio'])}")
    assert output.startswith("items: [buy tea]\n↶ undid r_")


@pytest.mark.parametrize("transport", [0, 1], ids=["tcp", "http"])
def test_shop(agent_home, transport):
    with subprocess.Popen([sys.executable, EXAMPLES / "shop.py"], stdout=subprocess.PIPE, text=True) as shop:
        try:
            urls = [shop.stdout.readline().strip() for _ in range(2)]
            output = run("shopper.py", urls[transport])
        finally:
            shop.terminate()
    print(output)
    assert re.findall(r"^[✓↶?]|^✗ \w+|^… packing", output, re.MULTILINE) == [
        *["✗ unknown_capability", "?", "… packing", "✓", "✓", "↶"],
        *["… packing", "✓", "✗ consent_required", "✗ not_found"],
    ]


@pytest.mark.parametrize("page", ["python.md", "embedding.md"])
def test_the_manuals_code_is_the_examples(page):
    sources = [file.read_text("utf-8") for file in EXAMPLES.glob("*.py")]
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides" / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    assert [block for block in blocks if not any(block in source for source in sources)] == []


def test_importing_the_package_imports_no_framework():
    code = "import parley, sys; print({'agents', 'fastmcp', 'langchain_core', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_packages_readme_quotes_an_example():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "python/README.md").read_text("utf-8"), re.DOTALL)
    assert code == (EXAMPLES / "decide.py").read_text("utf-8")


def test_the_repositorys_readme_prints_what_it_says(capsys):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == code.rpartition("\n# ")[2]
