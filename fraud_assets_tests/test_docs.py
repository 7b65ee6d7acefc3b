"""Runs what the docs show, in a folder that holds the demo's data and results."""

import json
import os
import re
import shlex
import shutil
import socket
import tomllib
from importlib import import_module
from urllib.request import Request, urlopen

import pytest

from fraud_assets.cli import main
from fraud_assets.domains import BUILT_IN, load_domains
from fraud_assets_tests import cluster
from fraud_assets_tests.support import COMMAND, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [code for page in PAGES for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


def commands():
    lines = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
    return [words[1:] for words in lines if words and words[0].endswith("fraud-assets")]


@pytest.fixture
def workplace(demo, tmp_path, monkeypatch):
    for domain in BUILT_IN:
        shutil.copytree(demo(domain) / "demo-data", tmp_path / "data", dirs_exist_ok=True)
        for home in ("fraud-assets-demo", "results"):
            shutil.copytree(demo(domain), tmp_path / home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("dagster"))
    monkeypatch.chdir(tmp_path)


def test_the_commands_and_programs_run(workplace, capsys):
    shown = [words for words in commands() if words[0] != "ui"]
    assert {words[0] for words in shown} == {"demo", "run", "report", "decide"}
    for words in shown:
        assert main(words) == 0, (words, capsys.readouterr().err)
    for program in blocks("python"):
        exec(program, {})


def test_the_ui_serves_every_job_and_the_demos_history(demo, tmp_path):
    shutil.copytree(demo("insiders"), tmp_path / "fraud-assets-demo")
    words, port = next(words for words in commands() if words[0] == "ui"), cluster.free_port()
    question = """{ runsOrError { ... on Runs { results { jobName status } } }
                    repositoriesOrError { ... on RepositoryConnection { nodes { jobs { name } } } } }"""
    request = Request(
        f"http://127.0.0.1:{port}/graphql",
        json.dumps({"query": question}).encode(),
        {"Content-Type": "application/json"},
    )

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with cluster.running([*COMMAND, *words, "--port", port], cwd=tmp_path, env=environment) as ui:
        cluster.wait_for(lambda: listening() or ui.poll() is not None)
        with urlopen(request, timeout=120) as response:
            answer = json.load(response)["data"]
    assert answer["runsOrError"]["results"][-1] == {"jobName": "insiders", "status": "SUCCESS"}
    assert {job["name"] for job in answer["repositoriesOrError"]["nodes"][0]["jobs"]} >= set(BUILT_IN)


def test_the_settings_shown_are_accepted(tmp_path):
    assert blocks("toml")
    for settings in blocks("toml"):
        (tmp_path / "fraud-assets.toml").write_text(settings, "utf-8")
        sections = tomllib.loads(settings)
        named = [*sections.get("custom", ()), *(name for name in BUILT_IN if name in sections)]
        assert set(load_domains(tmp_path, named)) >= set(named)


def test_the_benchmarks_named_exist_and_links_resolve():
    for page in PAGES:
        text = page.read_text("utf-8")
        for name in re.findall(r"python -m (benchmarks\.\w+)", text):
            assert import_module(name).__doc__, name
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
            assert (page.parent / target).exists(), (page.name, target)
