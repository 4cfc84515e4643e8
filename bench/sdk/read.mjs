// Usage: sdk|bare FILE. Reads a group to its end, and prints how many records that was and how many seconds it took.
import { Client, loadSettings } from "../../sdk/typescript/dist/index.js";

const [way, file] = process.argv.slice(2);
const settings = await loadSettings(file);

async function withSDK() {
  let count = 0;
  await new Client(settings).consume(settings, (records) => (count += records.map((record) => record.body).length));
  return count;
}

async function bare() {
  const { endpoint, key, consumer_group_name, topic_ids, offset_start_time, offset_end_time } = settings;
  const consumer = `${endpoint}/v1/regions/local/logsets/default/groups/${consumer_group_name}/consumers/bare`;
  const call = async (method, url, body) => (await fetch(url, { method, headers: { Authorization: `Bearer ${key}` }, body: JSON.stringify(body) })).json();
  const { lease } = await call("PUT", consumer, { topic_ids, offset_start_time, offset_end_time });
  let count = 0;
  for (let reply = {}; !reply.done; count += reply.records.length) {
    reply = await call("POST", `${consumer}/fetch`, { lease, cursor: reply.cursor, commit: true });
  }
  return count;
}

const began = performance.now();
const count = await (way === "sdk" ? withSDK() : bare());
console.log(count, (performance.now() - began) / 1000);
