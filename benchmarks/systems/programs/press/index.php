<?php
[, $section, $id] = explode('/', strtr($_SERVER['REQUEST_URI'], ['?q=' => '/']));
$id = (int) $id;
if ($section === 'search') {
    $call = curl_init("http://search:9200/query?q=$id");
    curl_setopt($call, CURLOPT_TIMEOUT, 3);
    if (!curl_exec($call)) throw new RuntimeException('Search failed: ' . curl_error($call));
    exit;
}
$db = new PDO('mysql:host=mariadb;dbname=press', 'press', 'example-one');
if ($section === 'comments') $db->exec("INSERT INTO comments VALUES ($id)");
$article = $db->query("SELECT * FROM articles WHERE id = $id")->fetch();
if (!$article) exit(http_response_code(404));
if ($id % 10 === 0) echo $article['subtitle'];
if ($id % 23 === 0) echo trim(null);
usleep(random_int(60000, 140000));  // stands in for the templates
echo $article['title'];
