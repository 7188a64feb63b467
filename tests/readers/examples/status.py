"""The first example in each product's own knowledge."""

from functools import partial

import postmortem as pm
from postmortem.knowledge.status import built_in

FILES = {
    f"{status.title} status": (
        partial(pm.read_table, table=status.outputs[0].rows[0].table),
        status.outputs[0].example,
    )
    for status in built_in().values()
}
