"""Scenarios for pika. See ../doc.go."""
import datetime
import decimal
import os
import sys

import pika
from pika.exceptions import ChannelClosedByBroker, NackError, ProbableAuthenticationError, UnroutableError

URLS, NAME = os.environ["AMQP_URLS"].split(","), os.environ["NAME"]
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function


def equal(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def raises(kind, function, *args, **options):
    try:
        function(*args, **options)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def channel(node, query=""):
    ch = pika.BlockingConnection(pika.URLParameters(URLS[node] + query)).channel()
    ch.confirm_delivery()
    return ch


def declare(suffix="", **arguments):
    arguments = {name.replace("_", "-"): value for name, value in arguments.items()}
    return channel(0).queue_declare(NAME + suffix, durable=True, arguments=arguments).method.queue


def ready(ch, queue):
    return ch.queue_declare(queue, passive=True).method.message_count


@scenario
def work_queue():
    queue, publisher, worker = declare(), channel(1), channel(2)
    for i in range(100):
        publisher.basic_publish("", queue, str(i))
    worker.basic_qos(prefetch_count=7)
    deliveries = worker.consume(queue)
    for i in range(100):
        delivery, _, body = next(deliveries)
        equal((body, delivery.redelivered), (str(i).encode(), False))
        if i < 99:
            worker.basic_ack(delivery.delivery_tag)
    worker.connection.close()
    delivery, _, body = next(publisher.consume(queue))
    equal((body, delivery.redelivered), (b"99", True))


@scenario
def properties_and_large_body():
    queue, body = declare(), os.urandom(1 << 20)
    headers = {
        "text": "héllo", "bytes": b"\x00\xff", "small": -5, "large": 1 << 40, "yes": True, "none": None,
        "price": decimal.Decimal("1.25"), "when": datetime.datetime(2024, 2, 29), "nested": {"list": [1, "a", None]},
    }
    sent = pika.BasicProperties(
        content_type="a/b", content_encoding="raw", headers=headers, delivery_mode=2, priority=3, correlation_id="c",
        reply_to="r", expiration="600000", message_id="m", timestamp=1700000000, type="t", user_id="guest", app_id="a")
    channel(1).basic_publish("", queue, body, sent)
    _, properties, got = channel(2, "?frame_max=8192").basic_get(queue, auto_ack=True)
    equal(vars(properties), vars(sent))
    equal(got == body, True)


@scenario
def returns_and_nacks():
    queue, ch = declare(x_max_length=1, x_overflow="reject-publish"), channel(1)
    returned = raises(UnroutableError, ch.basic_publish, "", NAME + ".nowhere", "lost", mandatory=True).messages[0]
    equal((returned.method.reply_code, returned.body), (312, b"lost"))
    ch.basic_publish("", queue, "fits")
    raises(NackError, ch.basic_publish, "", queue, "too many")
    equal(ready(ch, queue), 1)


@scenario
def direct_reply_to():
    queue, client, server, replies = declare(), channel(1), channel(2), []
    client.basic_consume("amq.rabbitmq.reply-to", lambda *delivery: replies.append(delivery[3]), auto_ack=True)
    client.basic_publish("", queue, "ping", pika.BasicProperties(reply_to="amq.rabbitmq.reply-to"))
    _, request, _ = next(server.consume(queue, auto_ack=True))
    server.basic_publish("", request.reply_to, "pong")
    while not replies:
        client.connection.process_data_events(None)
    equal(replies, [b"pong"])


@scenario
def retry_by_ttl():
    work = declare(x_dead_letter_exchange="", x_dead_letter_routing_key=NAME + ".wait")
    wait = declare(".wait", x_dead_letter_exchange="", x_dead_letter_routing_key=work, x_message_ttl=50)
    ch = channel(1)
    ch.basic_publish("", work, "job")
    deliveries = ch.consume(work)
    for _ in range(2):
        ch.basic_reject(next(deliveries)[0].delivery_tag, requeue=False)
    deaths = next(deliveries)[1].headers["x-death"]
    equal([(d["queue"], d["reason"], d["count"]) for d in deaths], [(wait, "expired", 2), (work, "rejected", 2)])


@scenario
def refusals():
    queue = declare()
    equal(raises(ChannelClosedByBroker, channel(1).queue_declare, queue, durable=False).reply_code, 406)
    equal(raises(ChannelClosedByBroker, channel(1).basic_publish, NAME + ".missing", "", "m").reply_code, 404)
    owner = channel(1)
    private = owner.queue_declare("", exclusive=True).method.queue
    equal(raises(ChannelClosedByBroker, channel(2).basic_get, private).reply_code, 405)
    login = pika.URLParameters(URLS[1])
    login.credentials = pika.PlainCredentials("guest", "wrong")
    equal("403" in repr(raises(ProbableAuthenticationError, pika.BlockingConnection, login)), True)


if len(sys.argv) == 1:
    print(*SCENARIOS)
else:
    SCENARIOS[sys.argv[1]]()
    print("passed")
