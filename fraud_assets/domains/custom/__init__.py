"""A user's own table as a domain. Its columns are known only once it is read, so declaring it reads nothing."""

from fraud_assets.domains.custom.feature_tables import LINKS, feature_tables
from fraud_assets.domains.custom.layout import role_names
from fraud_assets.domains.custom.options import Options
from fraud_assets.domains.custom.reading import folder_extracts, read_table
from fraud_assets.domains.custom.tables import DETAILS, JOINED, read_tables
from fraud_assets.domains.custom.typed import SOURCE
from fraud_assets.models.candidates import CATEGORY_TREES, STANDARD_CANDIDATES
from fraud_assets.models.forest import FOREST, level_reasons
from fraud_assets.models.ratios import RATIO_MODELS
from fraud_assets.models.spec import Scoring
from fraud_assets.models.tables import scoring_tables
from fraud_assets.models.text import TEXT_MODEL, text_reasons
from fraud_assets.models.trials import random_trials, rolling_trials
from fraud_assets.quality.checks import has_rows
from fraud_assets.tables.deliveries import deliveries_version
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.raw import ORIGIN_COLUMNS
from fraud_assets.tables.table import Place, Table

_INNOCENT_EXPLANATIONS = (
    "A rare value may be a slip of typing or of the export.",
    "Unusual is not dishonest: a large or new customer differs from the rest too.",
)
_DOCUMENTS = ("The original record behind the row.", "Other records of the same person or account.")


def declare(name: str, options: Options) -> Domain:
    names = role_names(options)
    options = options.model_copy(update={"sql_tables": _server_tables(options), "sql_table": None})

    def version(place: Place) -> str | None:
        return None if options.sql_tables else deliveries_version(place)

    raw = Table(
        SOURCE.table,
        SOURCE.description,
        lambda build: read_table(build.place, options),
        key=("entity_id",),
        checks=(has_rows(),),
        reports=("reading",),
        columns={"entity_id": f"The column {options.id}."} | ORIGIN_COLUMNS,
        kind="source",
        outside=version,
    )
    casework = Casework(
        options.noun,
        evidence=JOINED,
        amount=names.get("amount"),
        time=names.get("time"),
        innocent_explanations=_INNOCENT_EXPLANATIONS,
        documents=_DOCUMENTS,
        in_dollars=False,
        derived=(names["label"],) if options.label else (),
        links=LINKS,
        details=DETAILS,
    )
    scoring = Scoring(
        options.noun,
        candidates=(*STANDARD_CANDIDATES, CATEGORY_TREES, RATIO_MODELS, FOREST, TEXT_MODEL),
        notes=True,
        departures=lambda blend, rows: [*text_reasons(blend, rows), *level_reasons(blend, rows)],
        trials=rolling_trials if options.time else random_trials,
        trusted=options.trust,
        judged=casework,
        amounts=(f"features.{names['amount']}",) if options.amount else (),
    )
    tables = [
        raw,
        *read_tables(options, version),
        *feature_tables(options),
        *scoring_tables(scoring, options, casework),
    ]
    return Domain(
        name,
        f"Your table {name}",
        options,
        (SOURCE,),
        tables,
        casework,
        extracts=lambda place: folder_extracts(place, options),
    )


def _server_tables(options: Options) -> dict[str, str]:
    """Where none is named as that of the cases, the first stands for it."""
    tables = ({SOURCE.name: options.sql_table} if options.sql_table else {}) | options.sql_tables
    if SOURCE.name in tables:
        return tables
    return {name if place else SOURCE.name: table for place, (name, table) in enumerate(tables.items())}
