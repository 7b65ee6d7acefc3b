from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.extract import read_file
from fraud_assets.ingest.feed import read_feed


def read_files(folder, contents, source, earlier=None, **settings):
    """The extracts of a.csv, b.csv and so on. The reader goes by their content, whatever it is."""
    paths = [folder / f"{name}.csv" for name in "abcdef"[: len(contents)]]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_feed(
        paths, lambda path, options: read_file(path, path.name, (source,), options), DomainOptions(**settings), earlier
    )
