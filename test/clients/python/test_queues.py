import operator
import unittest

import celery
import redis
import rq
from celery.contrib.testing.worker import start_worker

from server import URL

app = celery.Celery(broker=f"{URL}/1", backend=f"{URL}/2")


@app.task
def add(a, b):
    return a + b


@app.task
def total(numbers):
    return sum(numbers)


class Queues(unittest.TestCase):
    def test_rq(self):
        connection = redis.Redis.from_url(URL)
        self.addCleanup(connection.close)
        queue = rq.Queue(connection=connection)
        first = queue.enqueue(operator.add, 1, 2)
        second = queue.enqueue(operator.mul, 3, 4, depends_on=first)
        broken = queue.enqueue(operator.truediv, 1, 0, retry=rq.Retry(max=1))
        rq.SimpleWorker([queue], connection=connection).work(burst=True, logging_level="CRITICAL")
        self.assertEqual([first.return_value(), second.return_value()], [3, 12])
        self.assertEqual(queue.failed_job_registry.get_job_ids(), [broken.id])

    def test_celery(self):
        with start_worker(app, perform_ping_check=False):
            self.assertEqual(add.apply_async((1, 2), countdown=0.1).get(timeout=20), 3)
            self.assertEqual(celery.chord(add.s(i, i) for i in range(5))(total.s()).get(timeout=20), 20)
