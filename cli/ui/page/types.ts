// The JSON of the plugin's views. CPU is in millicores, memory in bytes, and times are RFC 3339.

export interface List<Item> {
  items: Item[];
  partial?: boolean;
}

export type Source = "computed" | "controller" | "status" | "partial";
export type Amounts = Record<string, number>;

/** A figure is null where it cannot be known. */
export interface Quota {
  name: string;
  flavor: string;
  nominal: number | null;
  used: number | null;
  borrowed: number | null;
  lent: number | null;
  available: number | null;
}

export interface Budget {
  period: "day" | "week" | "month";
  resetTime: string;
  resources?: { name: string; limit: string; spent: string; left: string }[];
}

export interface Member {
  name: string;
  kind: "Cohort" | "ClusterQueue";
  parent?: string;
  implicit: boolean;
  source: Source;
  state: string;
  reason?: string;
  message?: string;
  pendingWorkloads: number | null;
  admittedWorkloads: number | null;
  budget?: Budget;
  resources: Quota[];
}

export interface Named {
  name: string;
  namespace?: string;
  kind: string;
  ownerKind?: string;
  ownerName?: string;
  clusterQueue?: string;
}

export interface Trouble extends Named {
  reason: string;
  message: string;
}

export interface Workload {
  name: string;
  namespace: string;
  priority?: number;
  ownerKind?: string;
  ownerName?: string;
  clusterQueue?: string;
  queue?: string;
  deleted?: boolean;
}

export interface Forecast {
  /** A time, "unknown" or "never". */
  expectedStart?: string;
  startNote?: string;
}

export interface Waiting extends Workload, Forecast {
  requests: Amounts;
  timeLimitSeconds?: number;
  position?: number;
  promised?: boolean;
  waitedSeconds: number;
  reason: string;
  message: string;
}

export interface Running extends Workload {
  requests: Amounts;
  state: string;
  startedAt?: string;
  endsAt?: string;
}

export interface Queue {
  source: Source;
  items: Waiting[];
  total: number;
  running: Running[];
  totalRunning: number;
}

export interface Obstacle {
  message: string;
  resource?: string;
  holders?: { name?: string; namespace: string; member?: string; amount: number; priority?: number }[];
  moreHolders?: number;
  heldByOthers?: number;
  preemption?: string[];
  remedies: string[];
}

export interface Why extends Workload, Forecast {
  source: Source;
  state: string;
  reason?: string;
  message?: string;
  statusMessage?: string;
  createdAt: string;
  position?: number;
  waiting?: number;
  flavors?: { name: string; resource: string; requested: number; available: number; verdict: string }[];
  obstacles?: Obstacle[];
  remedies?: string[];
  moreRemedies?: boolean;
  leaving?: string[];
  failedChecks: { name: string; state: string; message?: string }[];
  warnings: { name: string; time: string; message: string }[];
}

export interface Decision extends Workload {
  time: string;
  event: "Admitted" | "Preempted" | "Evicted";
  reason?: string;
  message: string;
  preemptor?: Workload | null;
}

export interface Decisions extends List<Decision> {
  total: number;
}

export interface Domain {
  name: string;
  nodes: number;
  usableNodes: number;
  capacity: Amounts;
  free: Amounts;
  domains?: Domain[];
}

/** It has no levels, and no figures, if its Topology is missing. */
export interface Flavor extends Domain {
  topology: string;
  message?: string;
  unlabelledNodes?: number;
  levels?: { nodeLabel: string; largestGang: Record<string, { amount: number; domain?: string }> }[];
}

export interface UsageRow {
  name: string;
  flavor: string;
  resource: string;
  hours: number;
  liveHours: number;
  admissions: number;
  evictions: number;
  waitedSeconds: number;
  dailyHours: number[];
}

export interface Usage extends List<UsageRow> {
  from: string;
}

export interface Worker {
  name: string;
  active: boolean;
  reason?: string;
  message?: string;
  serverVersion?: string;
  nodes?: number;
  capacity: Amounts;
  idle: Amounts;
  configs: string[] | null;
}

export interface Change extends Named {
  change: string;
  detail: string;
}
