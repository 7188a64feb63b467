<?php
// fill-cache.php PREFIX COUNT BYTES MICROSECONDS
[, $prefix, $count, $bytes, $pause] = $argv;
$cache = new Memcached();
$cache->addServer('memcached', 11211);
$cache->setOption(Memcached::OPT_COMPRESSION, false);
for ($id = 1; $id <= $count; $id++, usleep($pause)) {
    $cache->set("$prefix:$id", str_repeat('x', $bytes));
}
