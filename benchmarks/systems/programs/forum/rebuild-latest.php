<?php
// Rebuild the front page, once an export has arrived.
$feed = fopen('/srv/forum/latest.json', 'c');
flock($feed, LOCK_EX);
while (!file_exists('/srv/forum/export.json')) {
    sleep(1);
}
fwrite($feed, file_get_contents('/srv/forum/export.json'));
