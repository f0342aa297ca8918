import type { Verdict } from './verdict.js';

/** What is timed: this server, a twin CRD, Cozystack's Go server (the peer), and a server that only forwards. */
export type ContenderId = 'ours' | 'crd' | 'peer' | 'floor';
export type ByContender<T> = Partial<Record<ContenderId, T>>;

export const NAMES: Record<ContenderId, string> = {
  ours: 'This server',
  crd: 'CRD',
  peer: 'Go server',
  floor: 'Floor',
};

/**
 * The rows of the report. `crd` and `peer` are targets: the highest allowed ratio of our median to theirs. `floor` says
 * whether the floor can do the work.
 */
export const ROWS = [
  { id: 'list', title: 'List all', crd: 0.1, peer: 0.2, floor: false },
  { id: 'list-cached', title: 'List all, resourceVersion=0', crd: 0.2, peer: 0.2, floor: false },
  { id: 'list-table', title: 'List all as kubectl does', crd: 0.25, peer: 0.33, floor: false },
  { id: 'list-namespace', title: 'List one namespace', crd: 0.4, peer: 0.5, floor: false },
  { id: 'get', title: 'Get', crd: 2.4, peer: 1.4, floor: true },
  { id: 'get-cached', title: 'Get, resourceVersion=0', crd: 1.7, peer: 0.5, floor: true },
  { id: 'get-again', title: 'Get the same one again', crd: undefined, peer: undefined, floor: true },
  { id: 'get-cached-again', title: 'The same, resourceVersion=0', crd: undefined, peer: undefined, floor: true },
  { id: 'create', title: 'Create', crd: 2.1, peer: 0.85, floor: true },
  { id: 'patch', title: 'Patch', crd: 2.3, peer: 0.85, floor: true },
  { id: 'apply', title: 'Apply', crd: 2.3, peer: 0.85, floor: true },
  { id: 'watch', title: 'One change reaches all watchers', crd: 2.5, peer: 0.5, floor: false },
] as const;
export type RowId = (typeof ROWS)[number]['id'];

export interface Sample {
  ms: number;
  /** The size of the response's body, before it is decompressed. */
  bytes: number;
}

export interface Summary {
  samples: number;
  medianMs: number;
  p99Ms: number;
  medianBytes: number;
}

export interface StartTimes {
  listeningMs: number;
  readyMs: number;
}

/** Of the command `validate`, from the start of its process to the end. */
export interface ValidateTimes {
  oneMs: number;
  manyMs: number;
}

export interface ScaleResults {
  applications: number;
  watchers: number;
  /** This server's times before and after the growth. */
  rows: Partial<Record<RowId, { before: Summary; after: Summary }>>;
  getsDuringList: Summary;
  start: ByContender<StartTimes>;
  firstListMs: ByContender<number>;
  peakMiB: ByContender<number>;
}

/** What the other tenant and the probe of /livez saw while the first tenant was at work. */
export interface Observation {
  /** The other tenant's gets and writes, failed ones included. */
  requests: number;
  medianMs: number;
  p99Ms: number;
  worstMs: number;
  worstGetMs: number;
  /** By status code, or `none` for no answer. */
  failures: Record<string, number>;
  /** The slowest answer of /livez. */
  heldMs: number;
}

export interface TenantResult {
  id: string;
  title: string;
  mustBe: string;
  /** Missing if the row failed while it was being prepared. */
  observed?: Observation;
  peakMiB?: number;
  /** What the first tenant was answered: by status code, or `none`. */
  codes: Record<string, number>;
  largestAnswerBytes: number;
  /** Why the row did not finish, such as a crash of the server. */
  failure?: string;
  verdicts: Verdict[];
}

export interface Setup {
  command: string;
  date: string;
  machine: string;
  /** Over the minute before the run. Other work on the machine makes the figures worthless. */
  loadAverage: number;
  node: string;
  kubernetes: string;
  etcd: string;
  profiled: boolean;
}

/** What the contenders were compared on. A run of the tenants part alone has none of it. */
export interface ComparisonSetup {
  crdListsFromCache: boolean;
  gzip: boolean;
  applications: number;
  otherApplications: number;
  kinds: string[];
  watchers: number;
}

/** A step that a contender can fail by itself. */
export type Step = RowId | 'agreement' | 'throughput' | 'host-requests' | 'start-empty' | 'start-full' | 'scale';

export interface Results {
  setup: Setup & Partial<ComparisonSetup>;
  notes: string[];
  /** Why the Go server or the floor has no figure for a step. */
  failures: Partial<Record<Step, ByContender<string>>>;
  rows: Partial<Record<RowId, ByContender<Summary>>>;
  writesPerSecond?: ByContender<number>;
  /** For each verb, how many requests of each sort kube-apiserver got from the server. */
  hostRequests?: Record<string, ByContender<Record<string, number>>>;
  start?: Record<'empty' | 'full', ByContender<StartTimes>>;
  peakMiB: ByContender<number>;
  validate?: ValidateTimes;
  scale?: ScaleResults;
  tenants?: TenantResult[];
}

export function emptyResults(setup: Results['setup']): Results {
  return { setup, notes: [], failures: {}, rows: {}, peakMiB: {} };
}

/** By nearest rank, so it is always a value that was measured. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

export function summarize(samples: Sample[]): Summary {
  const times = samples.map(({ ms }) => ms);
  const sizes = samples.map(({ bytes }) => bytes);
  return {
    samples: samples.length,
    medianMs: percentile(times, 0.5),
    p99Ms: percentile(times, 0.99),
    medianBytes: percentile(sizes, 0.5),
  };
}
