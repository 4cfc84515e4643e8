"""Prints each record as it was written, a line each, for the parameter set in FILE."""

import sys

import weir


def show(records: list[weir.Record]) -> None:
    sys.stdout.buffer.write(b"\n".join(record.body for record in records) + b"\n")
    sys.stdout.buffer.flush()  # before they are committed


if len(sys.argv) != 2:
    sys.exit("usage: consume.py FILE")
try:
    connection, settings = weir.load_settings(sys.argv[1])
    with weir.Client(connection) as client:
        client.consume(settings, show)
except (weir.WeirError, weir.SettingsError, OSError) as error:
    sys.exit(str(error))
