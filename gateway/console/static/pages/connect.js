// Settings to copy, for each way of connecting. They never hold the key's secret.

import { inLogset, param } from "../address.js";
import { get, session } from "../api.js";
import { use } from "../state.js";
import { card, copyable, endpoint, heading, loaded, soft } from "../ui.js";

export function connectPage() {
  /** @type {Resource<{regions: Region[]}>} */
  const regions = use("/v1/regions", (signal) => get("/v1/regions", signal));
  const keyId = session.token.split(":")[0];
  const variables = [`WEIR_ENDPOINT=${endpoint()}`, `WEIR_REGION=${param("region")}`, `WEIR_LOGSET=${param("logset")}`, `WEIR_KEY=${keyId}:SECRET`];
  return [
    heading("Connect", "For the region and logset on show. Put in your key's secret, and your topic."),
    card("Environment", [soft("The command line and every SDK read these."), copyable(variables.map((v) => `export ${v}`).join("\n"))]),
    card("curl", copyable(`curl -u "$WEIR_KEY" ${endpoint()}${inLogset("topics", "TOPIC", "records")} -d '{"message":"hello"}'`)),
    card("Go", copyable([
      'cfg := client.ConsumerConfig{ConsumerGroupName: "my-group", TopicIDs: []string{"TOPIC"}}',
      "err := client.Consume(ctx, cfg, func(_ context.Context, records []client.Record) error { return nil })",
    ].join("\n"))),
    card("Python", copyable([
      "with weir.Client() as client:",
      '    client.consume(weir.ConsumerSettings(consumer_group_name="my-group", topic_ids="TOPIC"), print)',
    ].join("\n"))),
    card("TypeScript", copyable('await new Client().consume({ consumer_group_name: "my-group", topic_ids: "TOPIC" }, console.log);')),
    card("Kafka", loaded(regions, (all) => kafkaSettings(all.regions.find((r) => r.name === param("region")), keyId))),
  ];
}

/** A Kafka listener has the TLS of its network's HTTP one. @param {Region | undefined} region @param {string | undefined} keyId */
function kafkaSettings(region, keyId) {
  const listeners = [
    ["public", region?.kafka_public_endpoint, region?.public_endpoint],
    ["internal", region?.kafka_internal_endpoint, region?.internal_endpoint],
  ].filter(([, address]) => address);
  if (!listeners.length) return soft("This region has no listener for Kafka's clients here. Ask your operator.");
  return listeners.map(([network, address, web]) => [
    soft(`On the ${network} network:`),
    copyable([
      `bootstrap.servers=${address}`,
      `security.protocol=${(web ?? endpoint()).startsWith("https:") ? "SASL_SSL" : "SASL_PLAINTEXT"}`,
      "sasl.mechanism=PLAIN",
      `sasl.username=${param("region")}/${param("logset")}/${keyId}`,
      "sasl.password=SECRET",
    ].join("\n")),
  ]);
}
