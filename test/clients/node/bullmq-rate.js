// Prints how many jobs a second BullMQ adds and works off: TRELLIS_PORT=6379 node bullmq-rate.js [jobs]
import { Queue, Worker } from 'bullmq';
import { address as connection } from './server.js';

const jobs = Number(process.argv[2] ?? 20_000);
const inFlight = 50;
const queue = new Queue(`rate-${process.pid}`, { connection, defaultJobOptions: { removeOnComplete: true } });

async function rate(work) {
  const start = performance.now();
  await work();
  return Math.round(jobs / ((performance.now() - start) / 1000));
}

let added = 0;
async function addJobs() {
  while (added < jobs) await queue.add('mail', { to: `user${added++}@example.com` });
}
const adding = await rate(() => Promise.all(Array.from({ length: inFlight }, addJobs)));

let done = 0;
const worker = new Worker(queue.name, async () => {}, { connection, concurrency: inFlight });
const working = await rate(() => new Promise((resolve) => worker.on('completed', () => ++done === jobs && resolve())));

console.log(`${adding} added/s, ${working} completed/s`);
await worker.close();
await queue.obliterate();
await queue.close();
