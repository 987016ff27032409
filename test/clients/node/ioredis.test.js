import assert from 'node:assert/strict';
import { test } from 'node:test';
import Redis from 'ioredis';
import { RateLimiterRedis } from 'rate-limiter-flexible';
import Redlock from 'redlock';
import { address } from './server.js';

function connect(t, options) {
  const client = new Redis({ ...address, ...options });
  t.after(() => client.disconnect());
  return client;
}

for (const protocol of [2, 3]) {
  test(`commands and scripts over RESP${protocol}`, async (t) => {
    const client = connect(t, { protocol, keyPrefix: `io${protocol}:` });
    await client.hset('user', { name: 'Ann', visits: 1 });
    client.defineCommand('visit', { numberOfKeys: 1, lua: "return redis.call('HINCRBY', KEYS[1], 'visits', ARGV[1])" });
    assert.deepEqual([await client.visit('user', 2), await client.visit('user', 3)], [3, 6]);
    assert.deepEqual(await client.hgetall('user'), { name: 'Ann', visits: '6' });
    assert.deepEqual(await client.pipeline().rpush('list', 'a').lpop('list').exec(), [[null, 1], [null, 'a']]);
    assert.deepEqual(await client.multi().set('n', 1).incr('n').exec(), [[null, 'OK'], [null, 2]]);
  });
}

test('redlock', async (t) => {
  const locks = new Redlock([connect(t)], { retryCount: 0 });
  const lock = await locks.lock('io:lock', 60_000);
  await assert.rejects(locks.lock('io:lock', 60_000), { name: 'LockError' });
  await (await lock.extend(60_000)).unlock();
  await (await locks.lock('io:lock', 60_000)).unlock();
});

test('rate-limiter-flexible', async (t) => {
  const limiter = new RateLimiterRedis({ storeClient: connect(t), points: 5, duration: 60 });
  const attempts = await Promise.allSettled(Array.from({ length: 8 }, () => limiter.consume('ann')));
  assert.equal(attempts.filter(({ status }) => status === 'fulfilled').length, 5);
  assert.equal((await limiter.get('ann')).consumedPoints, 8);
  await limiter.delete('ann');
  assert.equal((await limiter.consume('ann')).remainingPoints, 4);
});
