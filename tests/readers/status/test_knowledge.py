"""Every output that is known is read from its own example, however that was saved."""

import textwrap

import pandas as pd
import pytest

from postmortem import knowledge
from postmortem.readers.status.outputs import outputs
from postmortem.readers.status.recognising import KNOWN

OUTPUTS = {f"{s.title}: {output.name}": (s, output) for s in KNOWN for output in s.outputs}
SAVED = {
    "below a prompt": lambda text: f"ops@db-1:~$ ./status.sh\n{text}ops@db-1:~$ \n",
    "below a title": lambda text: f"=== status ===\n\n{text}\n\n",
    "indented": lambda text: textwrap.indent(text, "    "),
    "with no last line break": str.rstrip,
}
every_output = pytest.mark.parametrize(("status", "output"), OUTPUTS.values(), ids=OUTPUTS)


@every_output
def test_an_example_is_read_whole_by_its_own_entry(status, output, read):
    printed, _ = outputs(list(enumerate(output.example.split("\n"), 1)), KNOWN)
    assert {each.name for each in printed} == {output.name}
    found = read(output.example)
    assert (found.kind, found.file.skipped) == (f"{status.title} status", 0)
    assert any(len(table) for table in found.tables.values())


@every_output
def test_an_example_reads_the_same_however_it_was_saved(status, output, read):
    clean = read(output.example).tables
    for how, change in SAVED.items():
        saved = read(change(output.example)).tables
        for name, table in clean.items():
            pd.testing.assert_frame_equal(
                saved[name].drop(columns="line"), table.drop(columns="line"), obj=how
            )


def test_products_go_by_the_names_of_their_signatures():
    products = {product.name for product in knowledge.built_in().products}
    assert {status.product for status in KNOWN} - {""} <= products
