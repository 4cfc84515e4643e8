// Runs this SDK for the shared scenarios. e2e/sdkdriver says what a driver does.
import { existsSync, writeSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, loadSettings, RecordFailed } from "weir-client";

const [job, file] = process.argv.slice(2);

async function show(records) {
  for (const record of records) {
    if (record.body.includes("bad")) throw new RecordFailed(record, "it is bad");
    writeSync(1, `${record.text()}\n`);
    while (record.body.includes("slow") && !existsSync(`${file}.go`)) await sleep(20);
  }
}

const settings = await loadSettings(file);
const client = new Client(settings);
if (job === "consume") {
  await client.consume(settings, show);
} else if (job === "copy") {
  await client.process(settings, (records) => records.map((value) => ({ topic: "out", value })));
} else {
  const producer = client.producer("logs");
  for (const line of (await text(process.stdin)).trimEnd().split("\n")) {
    await producer.send(line);
    await producer.flush();
  }
}
