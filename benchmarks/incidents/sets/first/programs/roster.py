"""Staff rotas. Release 8.2.0 asks for each shift's employee in a query of its own."""

import logging
import sqlite3

from tinyserve import serve, settings

log = logging.getLogger("roster.views")
db = sqlite3.connect("roster.db")


def _seed() -> None:
    db.executescript("""
        drop table if exists employee;
        drop table if exists shift;
        create table employee (id integer primary key, name text);
        create table shift (week integer, employee integer);
        create index by_week on shift (week);
    """)
    db.executemany("insert into employee values (?, ?)", ((n, f"E{n}") for n in range(900)))
    db.executemany("insert into shift values (?, ?)", ((n % 52, n % 900) for n in range(130_000)))
    db.commit()


def _query(sql: str, key: int) -> list[tuple[str]]:
    return db.execute(sql, (key,)).fetchall()


def _employee_name(employee: int) -> str:
    return _query("select name from employee where id = ?", employee)[0][0]


def _staff_on_duty(week: int) -> list[str]:
    if settings["release"] == "8.2.0":
        shifts = _query("select employee from shift where week = ?", week)
        return [_employee_name(int(employee)) for (employee,) in shifts]
    joined = "select name from shift join employee on id = employee where week = ?"
    return [name for (name,) in _query(joined, week)]


def _overtime_forecast(week: int) -> float:
    hours = 0.0
    for step in range(50_000):
        hours = hours * 0.99 + (step + week) % 12
    return hours


def _week_view(number: int) -> object:
    if number % 15 == 0:
        log.error("Holiday calendar missing for site %d", number % 400)
    return len(_staff_on_duty(number % 52)), _overtime_forecast(number % 52)


if __name__ == "__main__":
    _seed()
    serve({"/week": _week_view}, threaded=False)
