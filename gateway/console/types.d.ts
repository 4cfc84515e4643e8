// The API's replies, as docs/openapi.yaml gives them. Only the type checker reads this file.

type Child = Node | string | number | false | null | undefined | Child[];
type Page = (signal: AbortSignal, name: string) => Promise<Child>;
type Tone = "" | "good" | "warn" | "bad" | "canary" | "accent";

interface Column<T> { title: string; cell: (row: T) => Child; class?: string }
interface Named { id: string; name: string; created_at: number }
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
interface LogRecord extends Place { time: number; key?: string; body?: string; text?: string; base64?: string }

interface Group extends Named { topics: string[]; topic_ids: string[]; strategy: string; ordered: boolean; canary_fallback: string }
interface Consumer {
  name: string; lane: string; assignment: string; query?: string; partitions: Ref[];
  last_seen: number; last_fetch?: number; last_commit?: number;
}
interface GroupPartition extends Ref {
  lane: string; owner?: string; start: number; end: number; delivered?: number; committed?: number;
  lag: number; lag_seconds: number; moving_to?: string; kept_for?: string; waiting_for?: Place;
}
interface GroupEvent {
  time: number; cause: string; consumer?: string; moved: number;
  moves: (Ref & { from?: string; to?: string; pending?: boolean })[];
}
interface GroupPage extends Group { lag: number; consumers: Consumer[]; partitions: GroupPartition[]; events: GroupEvent[] }
interface ConsumerStatus { name: string; answered: boolean; offsets: Place[] }
interface DialTest { ok: boolean; checks: (Ref & { ok: boolean; latency_ms: number; error?: string })[]; records: LogRecord[] }

interface Key extends Omit<Named, "name"> { name?: string; scopes: string[]; logsets?: string[]; expires_at?: number }
interface Tenant extends Named {
  status: string; plan: string; regions: string[]; public_access: boolean; allowed_cidrs?: string[];
  quotas?: Record<string, number>; effective_quotas?: Record<string, number>;
}
interface Usage { from: number; to: number; totals: Record<string, number>; rows: (Record<string, number> & { hour: number })[] }
interface InvoiceLine { region: string; meter: string; quantity: string; unit: string; unit_price: string; amount: string }
interface Invoice { currency: string; total: string; lines: InvoiceLine[] }
