"""Serve the workbench, where an office works its cases together."""

from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import home_with_results


def add_arguments(parser: ArgumentParser) -> None:
    add_home(parser)
    parser.add_argument("--port", type=int, default=8400, help="default: 8400")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    parser.add_argument("--url", help="what people type to reach it, such as https://cases.example.org")
    parser.add_argument("--reset", metavar="NAME", help="only print a link with which that person sets a new password")


def main(arguments: Namespace) -> int:
    home = home_with_results(arguments.home)
    if not home.published_domains():
        raise UserError(f"{home.root} holds no published results. Run a domain first, or give another --home.")
    from fraud_assets.web import server

    if arguments.reset:
        print(
            server.reset_link(home, server.address_of(arguments.host, arguments.port, arguments.url), arguments.reset)
        )
    else:
        server.serve(home, arguments.host, arguments.port, arguments.url)
    return 0
