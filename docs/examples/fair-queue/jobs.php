<?php
// A work queue in which the next free worker gets the next job.
// With arguments it sends them as jobs, each a number of seconds. Without, it is a worker.

require 'PhpAmqpLib/autoload.php'; // With Composer: vendor/autoload.php

use PhpAmqpLib\Connection\AMQPStreamConnection;
use PhpAmqpLib\Message\AMQPMessage;

$url = parse_url(getenv('AMQP_URL') ?: 'amqp://guest:guest@127.0.0.1:5672/');
$vhost = rawurldecode(substr($url['path'] ?? '/', 1)) ?: '/';
$connection = new AMQPStreamConnection($url['host'], $url['port'] ?? 5672, rawurldecode($url['user']), rawurldecode($url['pass']), $vhost);
$channel = $connection->channel();
$channel->queue_declare('example.jobs', durable: true, auto_delete: false);

if ($jobs = array_slice($argv, 1)) {
    $channel->confirm_select();
    $channel->set_nack_handler(fn ($job) => throw new RuntimeException("job $job->body was not confirmed"));
    foreach ($jobs as $job) {
        $channel->basic_publish(new AMQPMessage($job, ['delivery_mode' => 2]), '', 'example.jobs');
    }
    $channel->wait_for_pending_acks();
    $connection->close();
    exit;
}

// One unacked job at a time, so that none waits behind a long one.
$channel->basic_qos(0, 1, false);
$channel->basic_consume('example.jobs', callback: function (AMQPMessage $job) {
    if (!is_numeric($job->body)) {
        echo "rejected $job->body\n";
        $job->reject(false);
        return;
    }
    echo "started $job->body\n";
    usleep((int) (max($job->body, 0) * 1e6));
    // If the worker dies before this, another gets the job.
    $job->ack();
    echo "finished $job->body\n";
});
echo "waiting for jobs\n";
$channel->consume();
