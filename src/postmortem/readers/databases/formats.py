"""The formats of databases that are no plain table."""

from postmortem.readers.databases import logged_statements, mysql_slow_log, redis_slowlog
from postmortem.readers.format import Format

FORMATS = (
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
        "PostgreSQL slow statements",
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
