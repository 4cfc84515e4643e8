"""Usage: produce|consume ADDRESS USER PASSWORD. See kafka_programs_test.go."""

import signal
import sys
import threading

from confluent_kafka import Consumer, Producer

job, address, user, password = sys.argv[1:]
settings = {
    "bootstrap.servers": address,
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanisms": "PLAIN",
    "sasl.username": user,
    "sasl.password": password,
}


def produce():
    producer = Producer(settings)
    outcomes = []
    for line in sys.stdin.read().splitlines():
        producer.produce("logs", key=line, value=line, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush()
    if any(outcomes):
        sys.exit(f"not all were delivered: {outcomes}")


def consume():
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    consumer = Consumer({**settings, "group.id": "g"})
    consumer.subscribe(["logs"])
    while not stopping.is_set():
        message = consumer.poll(0.1)
        if message is None:
            continue
        if message.error():
            sys.exit(str(message.error()))
        print(message.value().decode(), flush=True)
    consumer.close()


{"produce": produce, "consume": consume}[job]()
