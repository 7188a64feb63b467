"""Everything that ships with postmortem, as a plug-in like any other."""

from postmortem import bundled, knowledge
from postmortem.diagnosis.rules import RULES
from postmortem.plugins import Plugin
from postmortem.readers.formats import FORMATS

plugin = Plugin(
    rules=RULES,
    formats=FORMATS,
    signatures=knowledge.built_in().signatures,
    workbooks={name: bundled.workbook(name) for name in bundled.WORKBOOKS},
    products=knowledge.built_in().products,
    limits=knowledge.built_in().limits,
)
