export type { Admin, Query } from "./admin.js";
export { Client } from "./client.js";
export type { ConsumeOptions } from "./consumer.js";
export * from "./errors.js";
export type { MessageOptions, Output } from "./messages.js";
export type { Producer, ProducerOptions } from "./producer.js";
export { LogRecord, type Gap, type Header } from "./records.js";
export type { SearchOptions } from "./search.js";
export { loadSettings, type Connection, type ConsumerSettings, type Moment, type Partition } from "./settings.js";
