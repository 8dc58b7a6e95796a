<?php
// A worker and a client on PHP's extension: peer.php worker|client PORT

[, $role, $port] = $argv;

if ($role == 'worker') {
    $worker = new GearmanWorker();
    $worker->addServer('127.0.0.1', $port);
    $worker->addFunction('reverse', fn($job) => strrev($job->workload()));
    $worker->addFunction('fail', function ($job) {
        $job->setReturn(GEARMAN_WORK_FAIL);
    });
    $worker->addFunction('chatty', function ($job) {
        $job->sendStatus(1, 2);
        $job->sendData('part');
        return 'all';
    });
    $worker->addFunction('sum', function ($job) {
        $sums = [];
        foreach (explode("\n", rtrim($job->workload(), "\n")) as $line) {
            [$key, $value] = explode("\t", $line);
            $sums[$key] = ($sums[$key] ?? 0) + $value;
        }
        return implode(array_map(fn($key) => "$key $sums[$key]\n", array_keys($sums)));
    });
    while ($worker->work() || $worker->returnCode() == GEARMAN_WORK_FAIL);
    exit(1);
}

function connect($port)
{
    $client = new GearmanClient();
    $client->addServer('127.0.0.1', $port);
    return $client;
}

echo connect($port)->doHigh('reverse', 'abc'), "\n";

$client = connect($port);
$client->setStatusCallback(function ($task) {
    echo 'status ', $task->taskNumerator(), '/', $task->taskDenominator(), "\n";
});
$client->setDataCallback(function ($task) {
    echo 'data ', $task->data(), "\n";
});
$client->setCompleteCallback(function ($task) {
    echo 'done ', $task->data(), "\n";
});
$client->addTask('chatty', 'x');
$client->runTasks();

$client = connect($port);
$client->doNormal('fail', 'x');
echo $client->returnCode() == GEARMAN_WORK_FAIL ? "failed\n" : "succeeded\n";

$client = connect($port);
$results = [];
$client->setCompleteCallback(function ($task) use (&$results) {
    $results[] = $task->data();
});
foreach (['ba', 'dc', 'fe'] as $text) {
    $client->addTaskLow('reverse', $text);
}
$client->runTasks();
sort($results);
echo implode(' ', $results), "\n";

$client = connect($port);
[$known] = $client->jobStatus($client->doBackground('unserved', 'x'));
echo $known ? "known\n" : "unknown\n";
