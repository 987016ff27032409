import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createClient, WatchError } from 'redis';
import { address, eventually } from './server.js';

async function connect(t, options) {
  const client = await createClient({ socket: address, ...options }).connect();
  t.after(() => client.destroy());
  return client;
}

for (const RESP of [2, 3]) {
  test(`typed JSON over RESP${RESP}`, async (t) => {
    const { json } = await connect(t, { RESP });
    const key = `node:cart:${RESP}`;
    await json.set(key, '$', { total: 1, items: ['tea'], note: 'é' });
    assert.deepEqual(await json.numIncrBy(key, '$.total', 1.5), [2.5]);
    assert.deepEqual(await json.arrAppend(key, '$.items', 'milk'), [2]);
    assert.deepEqual(await json.type(key, { path: '$.items' }), ['array']);
    await json.merge(key, '$', { note: null, paid: true });
    await json.mSet([{ key: `${key}:other`, path: '$', value: { total: 7 } }]);
    assert.deepEqual(await json.get(key), { total: 2.5, items: ['tea', 'milk'], paid: true });
    assert.deepEqual(await json.mGet([key, `${key}:other`], '$.total'), [[2.5], [7]]);
  });

  test(`transactions and pub/sub over RESP${RESP}`, async (t) => {
    const [client, other] = [await connect(t, { RESP }), await connect(t, { RESP })];
    const key = `node:counter:${RESP}`;
    assert.deepEqual(await client.multi().set(key, '1').incr(key).exec(), ['OK', 2]);
    await client.watch(key);
    await other.incr(key);
    await assert.rejects(client.multi().incr(key).exec(), WatchError);

    const heard = [];
    await other.pSubscribe('node:news:*', (message) => heard.push(message));
    assert.equal(await client.publish('node:news:1', 'hello'), 1);
    await eventually(() => heard.includes('hello'));
  });
}

test('client-side caching', async (t) => {
  const [cached, writer] = [await connect(t, { clientSideCache: {} }), await connect(t)];
  await writer.set('node:cached', 'old');
  assert.deepEqual([await cached.get('node:cached'), await cached.get('node:cached')], ['old', 'old']);
  assert.equal(cached.clientSideCache.stats().hitCount, 1);
  await writer.eval("redis.call('SET', KEYS[1], 'new', 'PX', 500)", { keys: ['node:cached'] });
  await eventually(async () => (await cached.get('node:cached')) !== 'old');
  await eventually(async () => (await cached.get('node:cached')) === null);
});
