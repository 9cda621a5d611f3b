<?php
// Scenarios for php-amqplib. See ../doc.go.

require 'PhpAmqpLib/autoload.php';

use PhpAmqpLib\Channel\AMQPChannel;
use PhpAmqpLib\Connection\AMQPStreamConnection;
use PhpAmqpLib\Exception\AMQPBasicCancelException;
use PhpAmqpLib\Exception\AMQPExceptionInterface;
use PhpAmqpLib\Message\AMQPMessage;
use PhpAmqpLib\Wire\AMQPTable;

define('NAME', getenv('NAME'));

function equal($got, $want): void
{
    if ($got !== $want) {
        throw new LogicException('got ' . var_export($got, true) . ', want ' . var_export($want, true));
    }
}

function refusal(callable $action): Throwable
{
    try {
        $action();
    } catch (AMQPExceptionInterface $error) {
        return $error;
    }
    throw new LogicException('no error');
}

// The library logs in with AMQPLAIN, and asks for no heartbeats.
function channel(int $node, ?string $password = null): AMQPChannel
{
    $url = parse_url(explode(',', getenv('AMQP_URLS'))[$node]);
    $connection = new AMQPStreamConnection($url['host'], $url['port'], $url['user'], $password ?? $url['pass'], read_write_timeout: 30);
    return $connection->channel();
}

function queue(array $arguments = []): string
{
    return channel(0)->queue_declare(NAME, durable: true, auto_delete: false, arguments: new AMQPTable($arguments))[0];
}

/** @return AMQPMessage[] */
function take(AMQPChannel $channel, string $queue, int $count): array
{
    $taken = [];
    $channel->basic_consume($queue, callback: function (AMQPMessage $message) use (&$taken) {
        $taken[] = $message;
    });
    while (count($taken) < $count) {
        $channel->wait();
    }
    return $taken;
}

function bodies(array $messages): array
{
    return array_map(fn (AMQPMessage $message) => $message->body, $messages);
}

$scenarios = [
    'batch_with_confirms' => function () {
        [$queue, $publisher, $confirmed] = [queue(), channel(1), 0];
        $sent = array_map('strval', range(1, 500));
        $publisher->confirm_select();
        $publisher->set_ack_handler(function () use (&$confirmed) {
            $confirmed++;
        });
        foreach ($sent as $body) {
            $publisher->batch_basic_publish(new AMQPMessage($body, ['delivery_mode' => 2]), '', $queue);
        }
        $publisher->publish_batch();
        $publisher->wait_for_pending_acks();
        equal($confirmed, 500);

        $worker = channel(2);
        $taken = take($worker, $queue, 500);
        equal(bodies($taken), $sent);
        $taken[498]->ack(multiple: true);
        $worker->close();
        equal(bodies(take($publisher, $queue, 1)), ['500']);
    },

    'headers_exchange' => function () {
        [$queue, $channel, $returned] = [queue(), channel(1), []];
        $channel->exchange_declare(NAME, 'headers');
        $channel->queue_bind($queue, NAME, arguments: new AMQPTable(['x-match' => 'all', 'kind' => 'pdf', 'pages' => 3]));
        $channel->confirm_select();
        $channel->set_return_listener(function ($code, $text, $exchange, $key, $message) use (&$returned) {
            $returned[] = [$code, $message->body];
        });
        $headers = ['kind' => 'pdf', 'large' => 1 << 40, 'list' => [1, 'a', true], 'none' => null, 'pages' => 3];
        foreach (['other' => ['kind' => 'pdf', 'pages' => 4], 'match' => $headers] as $body => $table) {
            $channel->basic_publish(new AMQPMessage($body, ['application_headers' => new AMQPTable($table)]), NAME, mandatory: true);
        }
        $channel->wait_for_pending_acks_returns();
        equal($returned, [[312, 'other']]);
        [$message] = take(channel(2), $queue, 1);
        equal([$message->body, $message->get('application_headers')->getNativeData()], ['match', $headers]);
    },

    'transaction_and_priorities' => function () {
        [$queue, $channel] = [queue(['x-max-priority' => 9]), channel(1)];
        $channel->tx_select();
        $channel->basic_publish(new AMQPMessage('rolled back', ['priority' => 9]), '', $queue);
        $channel->tx_rollback();
        foreach (['low' => 1, 'high' => 8, 'middle' => 5] as $body => $priority) {
            $channel->basic_publish(new AMQPMessage($body, ['priority' => $priority]), '', $queue);
        }
        $channel->tx_commit();
        equal(bodies(take(channel(2), $queue, 3)), ['high', 'middle', 'low']);
    },

    'cancel_notification' => function () {
        [$queue, $worker] = [queue(), channel(1)];
        $worker->basic_consume($queue, callback: fn () => null);
        channel(2)->queue_delete($queue);
        equal(get_class(refusal(fn () => $worker->wait())), AMQPBasicCancelException::class);
    },

    'access' => function () {
        equal(channel(1)->access_request('/data'), 1);
        equal(refusal(fn () => channel(1, 'wrong'))->getCode(), 403);
        equal(refusal(fn () => channel(1)->queue_declare(NAME, passive: true))->getCode(), 404);
    },
];

if ($argc === 1) {
    echo implode(' ', array_keys($scenarios)), "\n";
} else {
    $scenarios[$argv[1]]();
    echo "passed\n";
}
