"""Payslips. Without its cache, the rate table is read from disk for every pay line."""

import json
import logging
from pathlib import Path

from tinyserve import serve, settings

log = logging.getLogger("payroll.run")
RATES = Path("rates.json")


class _RateTable:
    def __init__(self) -> None:
        self._bands = self._load_bands()

    def _load_bands(self) -> dict[str, float]:
        return dict(json.loads(RATES.read_text()))

    def rate_for(self, code: int) -> float:
        bands = self._bands if settings["rates_source"] == "memory" else self._load_bands()
        return bands[f"band-{code % 30}"]


def _project_pension(salary: float) -> float:
    pot = 0.0
    for day in range(60_000):
        pot = pot * 1.00001 + salary / (365 + day % 2)
    return pot


def _payslip(table: _RateTable, employee: int) -> object:
    if employee % 16 == 0:
        log.error("IBAN of employee %d fails its checksum, paying by cheque", employee)
    withheld = sum(table.rate_for(employee + line) for line in range(450))
    return withheld, _project_pension(employee)


if __name__ == "__main__":
    RATES.write_text(json.dumps({f"band-{band}": band / 100 for band in range(30)}))
    rates = _RateTable()
    serve({"/payslip": lambda employee: _payslip(rates, employee)}, threaded=False)
