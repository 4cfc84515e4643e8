"""Runs this SDK for the shared scenarios. e2e/sdkdriver says what a driver does."""

import os
import sys
import time

import weir

job, file = sys.argv[1:]


def show(records):
    for record in records:
        if b"bad" in record.body:
            raise weir.RecordFailed(record, "it is bad")
        print(record.body.decode(), flush=True)
        while b"slow" in record.body and not os.path.exists(file + ".go"):
            time.sleep(0.02)


connection, settings = weir.load_settings(file)
with weir.Client(connection) as client:
    if job == "consume":
        client.consume(settings, show)
    elif job == "copy":
        client.process(settings, lambda records: (weir.Output("out", record) for record in records))
    else:
        with client.producer("logs") as producer:
            for line in sys.stdin.read().splitlines():
                producer.send(line)
                producer.flush()
