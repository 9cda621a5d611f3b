// Scenarios for amqplib. See ../doc.go.
'use strict';

const assert = require('node:assert/strict');
const { randomBytes } = require('node:crypto');
const { once } = require('node:events');
const { setTimeout: sleep } = require('node:timers/promises');
const amqp = require('amqplib');

const urls = process.env.AMQP_URLS.split(',');
const name = process.env.NAME;

const connect = (node, query = '') => amqp.connect(urls[node] + query);
const channel = async (node, query) => (await connect(node, query)).createConfirmChannel();
const declare = async (options, suffix = '') => (await (await channel(0)).assertQueue(name + suffix, options)).queue;
const bodies = (messages) => messages.map((message) => message.content.toString());

// take resolves to the first count deliveries, unacknowledged.
const take = (ch, queue, count) => new Promise((resolve, reject) => {
  const taken = [];
  ch.consume(queue, (message) => taken.push(message) === count && resolve(taken)).catch(reject);
});

const scenarios = {
  async pipelined_confirms() {
    const [queue, publisher, worker] = await Promise.all([declare(), channel(1), channel(2)]);
    const sent = Array.from({ length: 5000 }, (_, i) => String(i));
    const taken = take(worker, queue, sent.length);
    for (const body of sent) {
      if (!publisher.sendToQueue(queue, Buffer.from(body), { persistent: true })) await once(publisher, 'drain');
    }
    await publisher.waitForConfirms();
    assert.deepEqual(bodies(await taken), sent);
    worker.ackAll();
    await worker.close();
    assert.equal((await publisher.checkQueue(queue)).messageCount, 0);
  },

  async topics_to_a_private_queue() {
    const [publisher, subscriber] = await Promise.all([channel(1), channel(2)]);
    await subscriber.assertExchange(name, 'topic', { autoDelete: true });
    // The library declares this durable.
    const { queue } = await subscriber.assertQueue('', { exclusive: true });
    await subscriber.bindQueue(queue, name, '*.error');
    await subscriber.bindQueue(queue, name, 'disk.#');
    for (const key of ['net.info', 'net.error', 'disk.error', 'a.b.error', 'disk']) publisher.publish(name, key, Buffer.from(key));
    assert.deepEqual(bodies(await take(subscriber, queue, 3)), ['net.error', 'disk.error', 'disk']);
  },

  // The library sends each number in the narrowest type that holds it.
  async narrow_numbers() {
    const dead = await declare({}, '.dead');
    const options = { deadLetterExchange: '', deadLetterRoutingKey: dead, maxLength: 5 };
    const queue = await declare({ ...options, messageTtl: 300 });
    await declare({ ...options, arguments: { 'x-message-ttl': { '!': 'long', value: 300 } } });
    const headers = { byte: -7, short: 300, int: 70000, long: 2 ** 40, double: 1.5, buffer: Buffer.from([0, 255]), none: null };
    const body = randomBytes(500_000);
    (await channel(1)).sendToQueue(queue, body, { headers });
    const [message] = await take(await channel(2, '?frameMax=8192'), dead, 1);
    assert.ok(message.content.equals(body));
    for (const [key, value] of Object.entries(headers)) assert.deepEqual(message.properties.headers[key], value);
    assert.equal(message.properties.headers['x-first-death-reason'], 'expired');
  },

  async shared_prefetch() {
    const [publisher, worker] = await Promise.all([channel(0), channel(1)]);
    const queues = [];
    for (const node of [0, 1, 2]) {
      const { queue } = await (await channel(node)).assertQueue(`${name}.${node}`);
      for (let i = 0; i < 5; i++) publisher.sendToQueue(queue, Buffer.from('job'));
      queues.push(queue);
    }
    await publisher.waitForConfirms();
    await worker.prefetch(2, true);
    let [held, done] = [0, 0];
    await new Promise((resolve) => queues.forEach((queue) => worker.consume(queue, async (message) => {
      assert.ok(++held <= 2, `${held} messages are unacknowledged`);
      await sleep(10);
      held--;
      worker.ack(message);
      if (++done === 15) resolve();
    })));
  },

  async heartbeats_and_update_secret() {
    const connection = await connect(1, '?heartbeat=1');
    await sleep(4000); // Either side gives up after about two silent seconds.
    await connection.updateSecret(Buffer.from('new'), 'renewal');
    await connection.close();
  },

  async errors_close_only_the_channel() {
    const connection = await connect(1);
    const [bad, good] = await Promise.all([connection.createChannel(), connection.createChannel()]);
    bad.on('error', () => {});
    await assert.rejects(bad.checkQueue(name), { code: 404, classId: 50, methodId: 10 });
    assert.equal((await good.assertQueue(name)).queue, name);
  },
};

if (process.argv.length === 2) {
  console.log(Object.keys(scenarios).join(' '));
} else {
  scenarios[process.argv[2]]().then(() => process.stdout.write('passed\n', () => process.exit(0)));
}
