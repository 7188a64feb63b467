import pytest

from postmortem.readers import formats
from postmortem.readers.files import File


class Read:
    """A file as the format that claims it reads it."""

    def __init__(self, path):
        self.file = File(path, path.name)
        self.format = formats.whole_file_format(self.file)
        self.kind = self.format and self.format.name
        self.tables = self.format.read(self.file) if self.format else {}

    def rows(self, table, *columns):
        chosen = self.tables[table][list(columns)].astype(object)
        return list(chosen.where(chosen.notna(), None).itertuples(index=False, name=None))

    @property
    def metrics(self):
        return dict(self.rows("metrics", "metric", "value"))

    @property
    def config(self):
        return dict(self.rows("config", "key", "value"))


@pytest.fixture
def read(write):
    return lambda text, name="saved.txt": Read(write(text, name))
