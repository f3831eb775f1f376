// The types that the checked modules share. Those of the API follow package wire, with only the fields that are used.

type Time = string;
type Query = Record<string, string | undefined>;
type Level = 'read' | 'deploy' | 'admin';

/** What h() takes as a child. */
type Child = object | string | number | boolean | null | undefined;

/** A title, a cell, classes, and what sorts by it: a name that the API knows, or a key for a list that is here whole. */
type Column<Row> = [string, (row: Row) => Child, string?, (string | ((row: Row) => string | number))?];

interface Page<Data> {
  title: string;
  section: string;
  everyMs?: number;
  load(query: Query): Promise<Data>;
  view(data: Data, query: Query): Child;
}

interface Tab<Data> {
  label: string;
  load(service: Service, query: Query): Promise<Data>;
  view(data: Data, service: Service, query: Query): Child;
}

interface Paged<Item> { total: number; items: Item[] }

interface Identity { caller: string; grants: string[]; expires?: Time }

interface Service {
  id: string;
  condition: string;
  running: number;
  job?: Job;
  endings?: Ending[];
}

interface Job { schedule?: string; timezone?: string; nextDue?: Time; inProgress: number; lastOutcome?: string; lastEnded?: Time; lastSuccess?: Time }

interface Run {
  service: string;
  number: number;
  cause: string;
  command?: string[];
  started: Time;
  ended?: Time;
  outcome: string;
  reason?: string;
  exitCode?: number;
  instances: number;
  finished: number;
  tasks: { id: string; index: number; container?: string }[];
}

interface Ending { taskId: string; index: number; host: string; launched: Time; at: Time; state: string; exitCode?: number; message?: string; killReason?: string; failed: boolean }

interface Problem { id?: string; kind: string; since: Time; cause: string; next: string }

interface Use { index: number; host: string; cpus: number; requestedCpus: number; mem: number; requestedMem: number }
interface Usage { items: Use[]; unmeasured: number; cause?: string }

interface Resources { cpus: number; mem: number; disk: number; gpus: number }
interface Drain { since: Time; author?: string }
interface Agent { id?: string; host: string; state: string; attributes?: Record<string, string>; total: Resources; free: Resources; instances: number; drain?: Drain }
interface Agents extends Paged<Agent> { capacity: Resources; free: Resources; masterError?: string }
interface Tenant { id: string; service: string; index: number; state: string; since: Time; tie?: 'daemon' | 'volume' | 'job'; alive: boolean }
interface Host { host: string; agents: Agent[]; drain?: Drain; instances: Tenant[]; masterError?: string }

interface Volume { id: string; service: string; instance: string; name?: string; sizeMiB?: number; host: string; state: string; until?: Time }

interface AuditEntry {
  at: Time;
  caller: string;
  address: string;
  request?: string;
  message?: string;
  changes: { id?: string; what?: string }[];
  status?: number;
  refusal?: string;
  deployment?: string;
}

interface Deployment { id: string; outcome: string; ended?: Time; reason?: string; scaling?: boolean; reverts?: string; successor?: string; failure?: { taskId: string } }

interface DeploymentChange {
  id: string;
  effect: string;
  from: number;
  to: number;
  fields: object[];
  before?: Time;
  after?: Time;
  forgotten?: boolean;
  present?: Time;
  fallback?: Time;
  mayAwaitJob?: boolean;
}
