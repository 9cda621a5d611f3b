"""A work queue in which the next free worker gets the next job.

With arguments it sends them as jobs, each a number of seconds. Without, it is a worker.
"""
import os
import sys

import pika

url = os.environ.get("AMQP_URL", "amqp://guest:guest@127.0.0.1:5672/")
with pika.BlockingConnection(pika.URLParameters(url)) as connection:
    channel = connection.channel()
    channel.queue_declare("example.jobs", durable=True)

    if jobs := sys.argv[1:]:
        channel.confirm_delivery()
        for job in jobs:
            channel.basic_publish("", "example.jobs", job, pika.BasicProperties(delivery_mode=2))
        sys.exit()

    def work(channel, delivery, properties, body):
        job = body.decode(errors="replace")
        try:
            seconds = float(job)
        except ValueError:
            print("rejected", job, flush=True)
            channel.basic_reject(delivery.delivery_tag, requeue=False)
            return
        print("started", job, flush=True)
        connection.sleep(max(seconds, 0))  # Unlike time.sleep, this keeps heartbeats going.
        # If the worker dies before this, another gets the job.
        channel.basic_ack(delivery.delivery_tag)
        print("finished", job, flush=True)

    # One unacked job at a time, so that none waits behind a long one.
    channel.basic_qos(prefetch_count=1)
    channel.basic_consume("example.jobs", work)
    print("waiting for jobs", flush=True)
    channel.start_consuming()
