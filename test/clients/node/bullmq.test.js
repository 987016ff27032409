import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { address, eventually } from './server.js';

const connection = address;

// Returns a queue named after the test, its events, and a way to start a worker on it.
async function open(t) {
  const closing = (resource) => (t.after(() => resource.close()), resource);
  const queue = closing(new Queue(t.name, { connection }));
  const events = closing(new QueueEvents(t.name, { connection, lastEventId: '0' }));
  await events.waitUntilReady();
  return { queue, events, closing, work: (handler, options) => closing(new Worker(t.name, handler, { connection, ...options })) };
}

test('priorities', async (t) => {
  const { queue, events, work } = await open(t);
  const priorities = [2_000_000, 1, 2_000_000, 5];
  const jobs = await queue.addBulk(priorities.map((priority, i) => ({ name: `job${i}`, opts: { priority } })));
  const order = [];
  work(async (job) => order.push(job.name));
  await Promise.all(jobs.map((job) => job.waitUntilFinished(events)));
  assert.deepEqual(order, ['job1', 'job3', 'job0', 'job2']);
});

test('delays', async (t) => {
  const { queue, events, work } = await open(t);
  const job = await queue.add('later', {}, { delay: 300 });
  work(async () => Date.now());
  assert.ok((await job.waitUntilFinished(events)) >= job.timestamp + 300);
});

test('retries', async (t) => {
  const { queue, events, work } = await open(t);
  work(async (job) => {
    if (job.attemptsMade < job.data.failures) throw new Error('not yet');
    return job.attemptsMade;
  });
  const options = { attempts: 3, backoff: { type: 'exponential', delay: 20 } };
  assert.equal(await (await queue.add('flaky', { failures: 2 }, options)).waitUntilFinished(events), 2);
  await assert.rejects((await queue.add('broken', { failures: 9 }, options)).waitUntilFinished(events), /not yet/);
  assert.deepEqual(await queue.getJobCounts('completed', 'failed'), { completed: 1, failed: 1 });
});

test('flows', async (t) => {
  const { queue, events, work, closing } = await open(t);
  const node = (value, children) => ({ name: 'sum', queueName: queue.name, data: { value }, children });
  const { job } = await closing(new FlowProducer({ connection })).add(node(1, [node(2, [node(3)]), node(4)]));
  work(async (part) => Object.values(await part.getChildrenValues()).reduce((a, b) => a + b, part.data.value));
  assert.equal(await job.waitUntilFinished(events), 10);
});

test('events', async (t) => {
  const { queue, events, work } = await open(t);
  const seen = [];
  for (const name of ['waiting', 'active', 'progress', 'completed']) events.on(name, () => seen.push(name));
  work((job) => job.updateProgress({ percent: 50 }));
  await queue.add('report', { text: 'naïve "quotes"' });
  await eventually(() => seen.includes('completed'));
  assert.deepEqual(seen, ['waiting', 'active', 'progress', 'completed']);
  assert.deepEqual((await queue.getCompleted())[0].data, { text: 'naïve "quotes"' });
  assert.equal(await queue.getWorkersCount(), 1);
});

test('schedulers and cleaning', async (t) => {
  const { queue, work } = await open(t);
  await queue.upsertJobScheduler('tick', { every: 50, limit: 3 });
  work(async () => {}, { limiter: { max: 1, duration: 20 } });
  await eventually(async () => (await queue.getCompletedCount()) === 3);
  assert.equal((await queue.clean(0, 0, 'completed')).length, 3);
  await queue.obliterate();
});
