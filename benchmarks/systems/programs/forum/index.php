<?php
// A forum. Rendered topics are cached, and the front page is a file that a job rebuilds.

function database(): PDO
{
    return new PDO('mysql:host=mariadb;dbname=forum', 'forum');
}

function post(string $url): string
{
    $curl = curl_init($url);
    curl_setopt_array($curl, [CURLOPT_POST => true, CURLOPT_RETURNTRANSFER => true]);
    return curl_exec($curl);
}

function show_topic(int $id): string
{
    $cache = new Memcached();
    $cache->addServer('memcached', 11211);
    $cache->setOption(Memcached::OPT_COMPRESSION, false);
    if (!$page = $cache->get("topic:$id")) {
        $cache->set("topic:$id", $page = post('http://markdown:9200/render'));
    }
    return substr($page, 0, 4000);
}

function show_member(int $id): string
{
    return database()->query("SELECT count(*) FROM replies WHERE member = $id")->fetchColumn();
}

function add_reply(int $id): string
{
    post('http://antispam:9200/check');
    return database()->exec("INSERT INTO replies (member, body) VALUES ($id, 'Thanks')");
}

function show_latest(int $page): string
{
    if ($page % 10 == 0) {
        trigger_error('The page parameter is deprecated', E_USER_DEPRECATED);
    }
    $feed = fopen('/srv/forum/latest.json', 'r');
    flock($feed, LOCK_SH);
    return stream_get_contents($feed);
}

[, $route, $id] = explode('/', $_SERVER['REQUEST_URI']);
echo match ($route) {
    'topics' => show_topic($id),
    'members' => show_member($id),
    'replies' => add_reply($id),
    'latest' => show_latest($id),
};
