"""Log layouts that the other sets do not use."""

SPRING = "%1$tFT%1$tT.%1$tL%1$tz %2$5s 1 --- [%3$15s] %4$-40s : %6$s"
PIPES = "%1$tF %1$tT.%1$tL | %2$-5s | %3$s | %5$s | %6$s"
DROPWIZARD = "%2$-5s [%1$tF %1$tT,%1$tL] %4$s: %6$s"
TOMCAT = "%1$td-%1$tb-%1$tY %1$tT.%1$tL %2$s [%3$s] %4$s %6$s"
WILDFLY = "%1$tF %1$tT,%1$tL %2$-5s [%4$s] (%3$s) %6$s"

CELERY = "[%(asctime)s: %(levelname)s/%(threadName)s] %(message)s"
GUNICORN = "[%(asctime)s] [%(process)d] [%(levelname)s] %(message)s"
LOGURU = "%(asctime)s | %(levelname)-8s | %(name)s:%(funcName)s:%(lineno)d - %(message)s"
