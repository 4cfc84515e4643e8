// Usage: produce|consume ADDRESS USER PASSWORD. See kafka_programs_test.go.
import { text } from "node:stream/consumers";
import kafkajs from "kafkajs";

const [job, address, username, password] = process.argv.slice(2);
const kafka = new kafkajs.Kafka({
  brokers: [address],
  sasl: { mechanism: "scram-sha-512", username, password },
  logCreator: () => (entry) => console.error(entry.log), // Its own logger would write among the records.
});

async function produce() {
  const lines = (await text(process.stdin)).trimEnd().split("\n");
  const producer = kafka.producer();
  await producer.connect();
  await producer.send({ topic: "logs", messages: lines.map((line) => ({ key: line, value: line })) });
  await producer.disconnect();
}

async function consume() {
  const consumer = kafka.consumer({ groupId: "g" });
  process.once("SIGTERM", () => consumer.disconnect());
  await consumer.connect();
  await consumer.subscribe({ topics: ["logs"] });
  await consumer.run({ eachMessage: async ({ message }) => console.log(String(message.value)) });
}

await { produce, consume }[job]();
