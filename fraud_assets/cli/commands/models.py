"""List a domain's model versions with their figures, and say which is approved."""

from argparse import ArgumentParser, Namespace

from fraud_assets.cli.arguments import add_home
from fraud_assets.core.errors import UserError
from fraud_assets.core.home import home_with_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN")
    parser.add_argument("version", nargs="?", metavar="VERSION", help="print this version's model card")
    add_home(parser)


def main(arguments: Namespace) -> int:
    from fraud_assets.models.registry import versions

    home, domain = home_with_results(arguments.home), arguments.domain
    if not (stored := {each.version: each for each in versions(home, domain)}):
        raise UserError(
            f"{domain} has no model in {home.root}. A run stores one when the domain's labels show a signal."
        )
    if arguments.version:
        if arguments.version not in stored:
            raise UserError(f"{domain} has no model version {arguments.version}. There are {', '.join(stored)}.")
        print(stored[arguments.version].card, end="")
        return 0
    has_approved = any(each.is_approved for each in stored.values())
    print("version       fitted (UTC)      ROC AUC  average precision  status")
    for name, each in stored.items():
        status = "approved" if each.is_approved else ("challenger" if has_approved else "latest") * each.is_latest
        figures = f"{each.figures['roc_auc']:7.3f}  {each.figures['average_precision']:17.3f}"
        print(f"{name}  {each.fitted_at[:16].replace('T', ' ')}  {figures}  {status}".rstrip())
    for name, each in stored.items():
        if each.comparison and each.is_latest:
            print(f"\nThe challenger is {name}. {each.comparison}")
    if not has_approved:
        print(f"\nEach new fit takes over until you run `fraud-assets approve {domain} VERSION`.")
    return 0
