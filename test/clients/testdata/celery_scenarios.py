"""Scenarios for a real Celery worker, which loads this file as its application. See ../doc.go."""
import contextlib
import os
import subprocess
import sys
import time

from celery import Celery
from kombu import Queue

URLS, NAME = os.environ["AMQP_URLS"].split(","), os.environ["NAME"]
QUEUES = [f"{NAME}.{node}" for node in range(3)]
PATIENCE = 60

app = Celery("scenarios", broker=URLS[1], backend="rpc://")
app.conf.update(
    task_queues=[Queue(name, routing_key=name) for name in QUEUES], task_default_queue=QUEUES[0], control_exchange=NAME,
    task_acks_late=True, worker_prefetch_multiplier=1, broker_transport_options={"confirm_publish": True})


@app.task(name="clock")
def clock():
    return time.time()


@app.task(name="flaky", bind=True)
def flaky(task):
    if task.request.retries < 2:
        raise task.retry(countdown=0.1)
    return task.request.retries


def check(holds, what):
    if not holds:
        raise AssertionError(what)


def ready(node, name):
    """Declares a queue through a node, which then leads it, and counts its messages."""
    with app.connection_for_write(URLS[node]) as connection:
        queue = app.amqp.queues[name](connection.channel())
        queue.declare()
        return queue.queue_declare(passive=True).message_count


@contextlib.contextmanager
def worker():
    """Runs a worker on the third node, with a prefetch of 2 over all three queues."""
    for node, name in enumerate(QUEUES):
        ready(node, name)
    process = subprocess.Popen(
        [sys.executable, "-m", "celery", "-A", "celery_scenarios", "-b", URLS[2], "-q",
         "worker", "--pool=threads", "--concurrency=2", "--hostname=worker@" + NAME, "--loglevel=warning"],
        cwd=os.path.dirname(os.path.abspath(__file__)), stdout=sys.stderr)
    try:
        clock.delay().get(PATIENCE)
        yield
    finally:
        process.kill()
        process.wait()


def eta_tasks():
    with worker():
        # The worker holds these unacknowledged. Unless its raised prefetch reaches all its consumers, it is stuck.
        for name in QUEUES * 4:
            clock.apply_async(queue=name, countdown=3600)
        due = time.time() + 1
        soon = [clock.apply_async(queue=name, countdown=1) for name in QUEUES]
        for result in [clock.apply_async(queue=name) for name in QUEUES * 5]:
            result.get(PATIENCE)
        check(all(result.get(PATIENCE) >= due for result in soon), "a task ran before its time")
        scheduled = app.control.inspect(timeout=PATIENCE, limit=1).scheduled()
        check(len(scheduled["worker@" + NAME]) == 12, f"the worker has scheduled {scheduled}")
    deadline = time.time() + PATIENCE
    while (counts := [ready(0, name) for name in QUEUES]) != [4, 4, 4]:
        check(time.time() < deadline, f"the killed worker's tasks came back as {counts}")
        time.sleep(0.05)


def retries_and_remote_control():
    with worker():
        check(flaky.apply_async(queue=QUEUES[1]).get(PATIENCE) == 2, "the task was not retried twice")
        extra, options = NAME + ".extra", {"reply": True, "timeout": PATIENCE, "limit": 1}
        check(app.control.ping(timeout=PATIENCE, limit=1) == [{"worker@" + NAME: {"ok": "pong"}}], "no answer to a ping")
        check(app.control.add_consumer(extra, **options), "no answer to add_consumer")
        clock.apply_async(queue=extra).get(PATIENCE)


if __name__ == "__main__":
    scenarios = {function.__name__: function for function in (eta_tasks, retries_and_remote_control)}
    if len(sys.argv) == 1:
        print(*scenarios)
    else:
        scenarios[sys.argv[1]]()
        print("passed")
