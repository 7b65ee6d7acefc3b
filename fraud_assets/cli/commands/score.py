"""Score a file's rows with the approved model, or else the latest. Nothing is fitted or kept."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from fraud_assets.cli.arguments import add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import home_with_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the cases, and any new related rows")
    parser.add_argument("--output", type=Path, required=True, metavar="OUT", help="a .csv or .parquet file to write")
    add_home(parser)


def main(arguments: Namespace) -> int:
    output: Path = arguments.output
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise UserError("--output must end in .csv or .parquet.")
    if output.resolve() in [path.resolve() for path in arguments.files]:
        raise UserError("--output names a file that is being scored.")
    if not output.parent.is_dir():
        raise UserError(f"{output.parent} is no folder.")

    from fraud_assets.domains import load_domains
    from fraud_assets.models.scoring import score_files, write_scores

    scores = score_files(home_with_results(arguments.home), arguments.domain, arguments.files, load_domains)
    write_scores(scores, output)
    print(f"{arguments.domain}: wrote {scores.height:,} scores to {output}.")
    return 0
