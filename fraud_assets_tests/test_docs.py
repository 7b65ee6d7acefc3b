"""Runs what the docs show, in a folder that holds the demo's data and results."""

import argparse
import json
import os
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from urllib.request import Request, urlopen

import duckdb
import pytest

from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets.defs.instance import dagster_home
from fraud_assets.domains import BUILT_IN, SAMPLES, load_domains
from fraud_assets_tests.defs import cluster
from fraud_assets_tests.manual import CLUSTER, PAGES, TUTORIALS, anchors, blocks, links, quoted, shell_commands, steps
from fraud_assets_tests.marks import needs_posix
from harness.product import COMMAND, ROOT

HOW_TO = [page for page in PAGES if page not in (CLUSTER, *TUTORIALS)]  # test_cluster.py runs the cluster's commands
# The fixture `demo` has run the first, and the servers have tests of their own.
RUN_ELSEWHERE = ("demo", "ui", "serve")


def product_commands(pages):
    """Each once, as its arguments."""
    return list(dict.fromkeys(tuple(words) for program, *words in shell_commands(pages) if program == "fraud-assets"))


def copy_home(source, target):
    shutil.copytree(source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("dagster"))


@pytest.fixture
def workplace(demo, tmp_path, monkeypatch):
    for domain in BUILT_IN:
        shutil.copytree(demo(domain) / "demo-data", tmp_path / "data", dirs_exist_ok=True)
        copy_home(demo(domain), tmp_path / "results")
    copy_home(demo("conservator"), tmp_path / "fraud-assets-demo")
    monkeypatch.chdir(tmp_path)


def test_the_commands_programs_and_queries_run(workplace, capsys):
    # Installing and testing are what CI itself does.
    shown = [words for words in shell_commands(HOW_TO) if words[0] in ("fraud-assets", "tar", "mkdir")]
    assert {words[1] for words in shown} >= {"run", "report", "decide", "backup"}
    for program, *words in dict.fromkeys(map(tuple, shown)):
        if words[0] not in RUN_ELSEWHERE:
            status = main(words) if program == "fraud-assets" else subprocess.call([program, *words])
            assert status == 0, (words, capsys.readouterr().err)
    for program in blocks("python", HOW_TO):
        exec(program, {})
    for page in HOW_TO:
        for query in blocks("sql", [page]):
            domain = next((name for name in BUILT_IN if name in page.stem), "medicare")
            with duckdb.connect(Path("results", "warehouse", f"{domain}.duckdb"), read_only=True) as warehouse:
                warehouse.execute(query)


@pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_can_be_followed(tutorial, demo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    session = {}
    for step in steps(tutorial):
        if step["save"]:
            Path(step["save"]).parent.mkdir(parents=True, exist_ok=True)
            Path(step["save"]).write_text(step["content"], "utf-8")
        elif step["delete"]:
            Path(step["delete"]).unlink()
        elif step["language"] == "python":
            exec(step["code"], session)
        else:
            _, *words = shlex.split(step["code"], comments=True)
            if words[0] == "demo":
                copy_home(demo(words[1]), "fraud-assets-demo")
            elif words[0] not in RUN_ELSEWHERE:
                assert main(words) == ("# fails" in step["code"]), (words, capsys.readouterr().err)
    assert Path("fraud-assets-demo", "warehouse").is_dir()


@pytest.mark.slow
def test_the_ui_serves_every_job_and_the_demos_history(demo, tmp_path):
    shutil.copytree(demo("insiders"), tmp_path / "fraud-assets-demo")
    words, port = next(words for words in product_commands(TUTORIALS) if words[0] == "ui"), cluster.free_port()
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
    in_background = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]  # where Dagster would ignore SIGTERM too
    with cluster.running([*in_background, *COMMAND, *words, "--port", port], cwd=tmp_path, env=environment) as ui:
        cluster.wait_for(lambda: listening() or ui.poll() is not None)
        with urlopen(request, timeout=120) as response:
            answer = json.load(response)["data"]
        cluster.stop(ui, signal.SIGTERM)
    assert answer["runsOrError"]["results"][-1] == {"jobName": "insiders", "status": "SUCCESS"}
    assert {job["name"] for job in answer["repositoriesOrError"]["nodes"][0]["jobs"]} >= set(BUILT_IN)


@pytest.mark.slow
def test_dagster_loads_the_workspace_file(tmp_path):
    ((_, _, *workspace),) = quoted("dagster dev")
    environment = os.environ | {"DAGSTER_HOME": str(dagster_home(Home(tmp_path)))}
    validate = [sys.executable, "-m", "dagster", "definitions", "validate", *workspace]
    assert subprocess.call(validate, cwd=ROOT, env=environment) == 0


@pytest.mark.slow
def test_the_settings_shown_are_accepted(tmp_path):
    assert blocks("toml")
    for settings in blocks("toml"):
        (tmp_path / "fraud-assets.toml").write_text(settings, "utf-8")
        sections = tomllib.loads(settings)
        named = [*sections.get("custom", ()), *(name for name in BUILT_IN if name in sections)]
        assert set(load_domains(tmp_path, named)) >= set(named)


class Accepted(Exception):
    pass


@needs_posix
@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_commands_quoted_in_the_text_are_accepted(monkeypatch):
    """The benchmarks take hours together, so they go only as far as reading their arguments."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, arguments=None):
        parse(parser, arguments)
        raise Accepted

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    benchmarks, commands = quoted("python -m benchmarks"), quoted(r"fraud-assets (?![^`]*\[|--help)")
    assert min(len(benchmarks), len(commands)) > 5
    for _, _, module, *words in benchmarks:
        monkeypatch.setattr(sys, "argv", [module, *words])
        if "parse_args" in (ROOT / f"{module.replace('.', '/')}.py").read_text("utf-8"):
            with pytest.raises(Accepted):
                runpy.run_module(module, run_name="__main__")
        else:
            assert runpy.run_module(module)["__doc__"], module
    for _, *words in commands:
        if len(words) == 1:  # a command's name, without what it requires
            import_module(f"fraud_assets.cli.commands.{words[0]}")
            continue
        with pytest.raises(Accepted):
            main(words)
    for words in product_commands(PAGES):
        with pytest.raises(Accepted):
            main(words)
        assert words[0] != "demo" or set(takewhile(str.isalpha, words[1:])) <= set(SAMPLES), words


def test_links_lead_to_a_file_and_its_heading():
    broken = [
        (page.name, target.name, anchor)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(index.parent.rglob("*.md")) - {target for target, _ in links(index)} == {index}
