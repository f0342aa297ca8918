/** What is timed: this server, a twin CRD, and Cozystack's Go server (the peer). */
export type ContenderId = 'ours' | 'crd' | 'peer';
export type ByContender<T> = Partial<Record<ContenderId, T>>;

export const NAMES: Record<ContenderId, string> = { ours: 'This server', crd: 'CRD', peer: 'Go server' };

/** The rows of the report. `crd` and `peer` are targets: the highest allowed ratio of our median to theirs. */
export const ROWS = [
  { id: 'list', title: 'List all', crd: 0.1, peer: 0.2 },
  { id: 'list-cached', title: 'List all, resourceVersion=0', crd: 0.2, peer: 0.2 },
  { id: 'list-table', title: 'List all as kubectl does', crd: 0.25, peer: 0.33 },
  { id: 'list-namespace', title: 'List one namespace', crd: 0.4, peer: 0.5 },
  { id: 'get', title: 'Get', crd: 2.5, peer: undefined },
  { id: 'get-cached', title: 'Get, resourceVersion=0', crd: 1.3, peer: 1 },
  { id: 'get-again', title: 'Get the same one again', crd: undefined, peer: undefined },
  { id: 'get-cached-again', title: 'The same, resourceVersion=0', crd: undefined, peer: undefined },
  { id: 'create', title: 'Create', crd: 2.5, peer: 1 },
  { id: 'patch', title: 'Patch', crd: 2.5, peer: 1 },
  { id: 'apply', title: 'Apply', crd: 2.5, peer: 1 },
  { id: 'watch', title: 'One change reaches all watchers', crd: 2.5, peer: 0.5 },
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

export interface Results {
  setup: {
    command: string;
    date: string;
    machine: string;
    /** Over the minute before the run. Other work on the machine makes the figures worthless. */
    loadAverage: number;
    node: string;
    kubernetes: string;
    etcd: string;
    crdListsFromCache: boolean;
    gzip: boolean;
    profiled: boolean;
    applications: number;
    otherApplications: number;
    kinds: string[];
    watchers: number;
  };
  notes: string[];
  rows: Partial<Record<RowId, ByContender<Summary>>>;
  writesPerSecond?: ByContender<number>;
  /** For each verb, how many requests of each sort kube-apiserver got from the server. */
  hostRequests?: Record<string, ByContender<Record<string, number>>>;
  start?: Record<'empty' | 'full', ByContender<StartTimes>>;
  peakMiB: ByContender<number>;
  scale?: ScaleResults;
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
