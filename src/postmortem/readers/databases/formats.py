"""The formats of databases that are no plain table."""

from postmortem.readers.databases import (
    innodb,
    logged_statements,
    mongodb,
    mysql_slow_log,
    redis_slowlog,
)
from postmortem.readers.format import Format

FORMATS = (
    Format(
        "InnoDB status",
        innodb.TABLES,
        innodb.parse,
        innodb.recognises,
        marker=innodb.MARKER,
        hint=innodb.HINT,
        product="mysql",
    ),
    Format(
        "MongoDB operations",
        ("sessions",),
        mongodb.parse_operations,
        mongodb.is_operations,
        product="mongodb",
    ),
    Format(
        "MongoDB status", ("metrics",), mongodb.parse_status, mongodb.is_status, product="mongodb"
    ),
    Format(
        "Redis slow log",
        ("queries",),
        redis_slowlog.parse,
        redis_slowlog.recognises,
        product="redis",
    ),
    Format(
        "MySQL slow log",
        ("queries",),
        mysql_slow_log.parse,
        mysql_slow_log.recognises,
        marker=mysql_slow_log.MARKER,
        hint=mysql_slow_log.HINT,
        product="mysql",
    ),
    Format(
        "Postgres slow statements",
        ("queries",),
        logged_statements.parse_postgres,
        marker=logged_statements.POSTGRES_MARKER,
        hint=logged_statements.POSTGRES_HINT,
        product="postgres",
    ),
    Format(
        "MongoDB slow queries",
        ("queries",),
        logged_statements.parse_mongodb,
        marker=logged_statements.MONGODB_MARKER,
        hint=logged_statements.MONGODB_HINT,
        product="mongodb",
    ),
)
