<?php
// Queue a digest for each member. Every one keeps a connection of its own.
for ($member = 1; $member <= 2000; $member++, usleep(60_000)) {
    try {
        $digests[] = $database = new PDO('mysql:host=mariadb;dbname=forum', 'mailer');
        $database->query("SELECT max(id) FROM replies WHERE member = $member")->fetchAll();
    } catch (PDOException) {
        sleep(1);
    }
}
