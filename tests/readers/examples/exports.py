from functools import partial

import postmortem as pm

SPLUNK = """_time,host,source,_raw
2026-03-04T09:15:08.000+0000,web-1,/var/log/shop/app.log,"2026-03-04 09:15:08 ERROR no price"
2026-03-04T09:15:07.000+0000,web-1,/var/log/shop/app.log,"2026-03-04 09:15:07 INFO started"
"""
PAGES = """id,incident_number,description,service_name,created_on,resolved_on
Q1,17,Checkout fails,shop,2026-03-04T09:16:00Z,2026-03-04T09:40:00Z
"""
FILES = {
    "log export": (partial(pm.read_logs), SPLUNK),
    "alerts or chat": (partial(pm.read_table, table="notices"), PAGES),
}
