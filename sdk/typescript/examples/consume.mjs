// Prints each record as it was written, a line each, for the parameter set in FILE.
import { promisify } from "node:util";
import { Client, loadSettings } from "weir-client";

const newline = Buffer.from("\n");
// It resolves once the bytes are out, and so before their records are committed.
const print = promisify(process.stdout.write.bind(process.stdout));
process.stdout.on("error", () => {}); // print reports it.

try {
  if (process.argv.length !== 3) throw new Error("usage: consume.mjs FILE");
  const settings = await loadSettings(process.argv[2]);
  await new Client(settings).consume(settings, (records) => print(Buffer.concat(records.flatMap((record) => [record.body, newline]))));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
