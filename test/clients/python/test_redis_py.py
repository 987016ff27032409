import unittest

import redis
from redis.cache import CacheConfig

from server import URL, eventually


class Resp2(unittest.TestCase):
    protocol = 2

    def connect(self, **options):
        client = redis.Redis.from_url(URL, protocol=self.protocol, decode_responses=True, **options)
        self.addCleanup(client.close)
        return client

    def test_json(self):
        json, key = self.connect().json(), self.id()
        json.set(key, ".", {"total": 1, "items": ["tea"]})
        self.assertEqual(json.arrappend(key, "$.items", "milk"), [2])
        self.assertEqual(json.numincrby(key, "$.total", 1.5), [2.5])
        self.assertEqual(json.objkeys(key), ["total", "items"])
        self.assertEqual(json.get(key), {"total": 2.5, "items": ["tea", "milk"]})

    def test_watch(self):
        client, key = self.connect(), self.id()
        with client.pipeline() as pipeline:
            pipeline.watch(key)
            client.json().set(key, "$", {})
            pipeline.multi()
            with self.assertRaises(redis.WatchError):
                pipeline.delete(key).execute()

    def test_lock(self):
        client = self.connect()
        with client.lock(self.id(), timeout=60) as lock:
            self.assertFalse(client.lock(self.id()).acquire(blocking=False))
            self.assertTrue(lock.extend(60))
        self.assertFalse(client.exists(self.id()))

    def test_pubsub(self):
        client = self.connect()
        with client.pubsub() as subscriber:
            subscriber.subscribe(self.id())
            self.assertEqual(subscriber.get_message(timeout=10)["type"], "subscribe")
            client.publish(self.id(), "hello")
            self.assertEqual(subscriber.get_message(timeout=10)["data"], "hello")

    def test_introspection(self):
        client = self.connect(client_name="inspector")
        self.assertEqual(client.client_info()["name"], "inspector")
        self.assertGreater(client.info()["connected_clients"], 0)


class Resp3(Resp2):
    protocol = 3

    def test_client_side_caching(self):
        cached, writer, key = self.connect(cache_config=CacheConfig()), self.connect(), self.id()
        writer.set(key, "old")
        self.assertEqual(cached.get(key), "old")
        self.assertEqual(cached.get_cache().size, 1)
        writer.set(key, "new")
        eventually(lambda: cached.get(key) == "new")
