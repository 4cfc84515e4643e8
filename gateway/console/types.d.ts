// The API's replies, as docs/openapi.yaml gives them. Only the type checker reads this file.

type Child = Node | string | number | false | null | undefined | Child[];
type Params = Record<string, string | number | undefined>;
type Choice = string | [value: string, label: string];
type Figure = [label: string, value: Child, tone?: Tone, below?: Child];
type Loader<T> = (signal: AbortSignal, last: T | undefined) => Promise<T>;
type Resource<T> = import("./static/state.js").Resource<T>;
type Quotas = Record<string, number>;
type Tone = "" | "good" | "warn" | "bad" | "canary" | "accent";

interface Column<T> { title: string; cell: (row: T) => Child; class?: string }
interface Paging { page: number; turnTo(page: number): void }
interface Point { at: number; value: number }
/** etag is the header of the reply that brought it, unless that was a list. */
interface Named { id: string; name: string; created_at: number; etag?: string }
interface Ref { topic: string; partition: number }
interface Place extends Ref { offset: number }

interface Partition {
  partition: number; status: string; lane: string; start: number; end: number; bytes: number;
  hash_first?: string; hash_last?: string;
}
interface Topic extends Named {
  retention: number; retention_bytes?: number; partitions: Partition[];
  canary?: { partitions?: number[]; add?: number; percent?: number; when?: string };
  auto_split?: { max_partitions: number; write_bytes_per_second: number };
}
/** body is the JSON as it was written, not parsed. */
interface LogRecord extends Place {
  time: number; event_time?: number; key?: string; key_base64?: string; body?: string; text?: string; base64?: string; null?: boolean;
  headers?: { name: string; value?: string; base64?: string; null?: boolean }[];
}
interface Gap extends Ref { from: number; to: number; reason?: string }
interface SearchReply { records: LogRecord[]; gaps: Gap[]; next: string; done: boolean; remaining: number; as_of: number }

interface Progress { lag: number; lag_seconds: number; consumers: number; done?: boolean }
interface Sample { time: number; lag: number; written: number; committed: number }
interface Group extends Named {
  topics: string[]; strategy: string; deleted_topics?: string[]; dead_letter?: { topic: string; max_deliveries?: number }; progress?: Progress;
}
interface Consumer {
  name: string; lane: string; assignment: string; query?: string; partitions: Ref[];
  last_seen: number; last_fetch?: number; last_commit?: number; kafka?: { client_id: string };
}
interface GroupPartition extends Ref {
  lane: string; owner?: string; start: number; end: number; delivered?: number; committed?: number;
  lag: number; lag_seconds: number; moving_to?: string; kept_for?: string; waiting_for?: Place; singly_until?: number;
}
interface GroupEvent {
  time: number; cause: string; consumer?: string; moved: number;
  moves: (Ref & { from?: string; to?: string; pending?: boolean })[];
}
interface GroupPage extends Group {
  lag: number; done?: boolean; consumers: Consumer[]; partitions: GroupPartition[]; events: GroupEvent[];
  dead_letters?: number; dead_letters_stopped?: string;
}
interface ConsumerStatus { name: string; answered: boolean; offsets: Place[] }
interface DialTest { ok: boolean; checks: (Ref & { ok: boolean; latency_ms: number; error?: string })[]; records: LogRecord[] }

interface Key extends Omit<Named, "name"> {
  name?: string; scopes: string[]; logsets?: string[]; topics?: string[]; groups?: string[]; expires_at?: number;
}
interface Operator { name: string; role: string; created_at: number }
type Caller = Partial<Key & Operator>;
interface Tenant extends Named {
  status: string; plan: string; regions: string[]; public_access: boolean; allowed_cidrs?: string[];
  quotas?: Quotas; effective_quotas?: Quotas; external_id?: string; spend_limit?: string; over_spend_limit?: boolean;
}
interface Usage { from: number; to: number; totals: Record<string, number>; rows: (Record<string, number> & { hour: number })[] }
interface InvoiceLine { region: string; meter: string; quantity: string; unit: string; unit_price: string; amount: string }
interface Invoice { tenant: string; month: string; currency: string; total: string; lines: InvoiceLine[]; external_id?: string; deleted?: boolean }
interface Account {
  name: string; status: string; plan: string; quotas: Quotas; used: Record<string, Quotas>;
  month: string; spend: string; currency: string; spend_limit?: string; over_spend_limit?: boolean;
}
interface Plan { name: string; source: string; quotas?: Quotas; currency?: string; prices?: Record<string, string>; region_prices?: object }

interface Region {
  name: string; public_endpoint?: string; internal_endpoint?: string; kafka_public_endpoint?: string; kafka_internal_endpoint?: string;
}
interface ClusterNode {
  name: string; version: string; alive: boolean; caught_up: boolean; leaving: boolean; copies: number; leaders: number; problem?: string;
}
interface Cluster {
  healthy: boolean; nodes: ClusterNode[]; streams: number; under_replicated: number; moving: number;
  damage: { stream: string; node?: string; reason: string }[];
}
