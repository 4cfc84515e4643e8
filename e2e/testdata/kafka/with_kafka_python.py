"""Usage: produce|consume ADDRESS USER PASSWORD. See kafka_programs_test.go."""

import signal
import sys
import threading

from kafka import KafkaConsumer, KafkaProducer

job, address, user, password = sys.argv[1:]
settings = {
    "bootstrap_servers": address,
    "security_protocol": "SASL_PLAINTEXT",
    "sasl_mechanism": "PLAIN",
    "sasl_plain_username": user,
    "sasl_plain_password": password,
}


def produce():
    producer = KafkaProducer(**settings)
    sent = [producer.send("logs", key=line, value=line) for line in sys.stdin.buffer.read().splitlines()]
    for future in sent:
        future.get()
    producer.close()


def consume():
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    consumer = KafkaConsumer("logs", group_id="g", **settings)
    while not stopping.is_set():
        for messages in consumer.poll(timeout_ms=100).values():
            for message in messages:
                print(message.value.decode(), flush=True)
    consumer.close()


{"produce": produce, "consume": consume}[job]()
