/** What the checker knows of one version of a pool. Versions are etcd's revisions. */
export interface Pool {
  name: string;
  uid: string;
  version: number;
  /** The token of the last write. Each request has a token of its own, which a refresh does not store. */
  stamp: string;
  /** Grows by one token with each append and each conditional PUT. */
  tokens: string[];
  /** The last token that each merge patcher, and the applier, wrote. */
  notes: Record<string, string>;
  /** A label, by which lists and watches select. */
  color?: string;
  /** The image that its platform defaults name. Absent unless it has them all, and all of one image. */
  image?: string;
}

/** One version of the platform's Secret. Without `image`, it cannot be parsed. */
export interface SecretVersion {
  version: number;
  image?: string;
}

/** One entry of etcd's own log. Without `pool`, it is a removal. */
export interface Commit {
  name: string;
  version: number;
  pool?: Pool;
}

export interface Intent {
  verb: 'create' | 'update' | 'overwrite' | 'merge' | 'append' | 'apply' | 'refresh' | 'delete' | 'get' | 'list';
  name?: string;
  /** The key in `notes` that a merge or an apply sets. */
  note?: string;
  /** The label that a write sets, or that a list selects. */
  color?: string;
  /** The version that an update or a refresh is conditional on. */
  basedOn?: number;
  /** A get with `resourceVersion=0`, which may be old. */
  anyVersion?: boolean;
}

/** One request and its answer. A repeat after `Retry-After` is another operation. */
export interface Operation extends Intent {
  token: string;
  replica: number;
  /** A revision that etcd had reached before the request was sent. */
  floor: number;
  /** A revision that etcd had not passed when the answer came. */
  ceiling: number;
  /** Zero if no answer came. */
  code: number;
  reason?: string;
  retryAfter?: boolean;
  /** The object in the answer. */
  pool?: Pool;
  /** Of the object that a delete's answer names. */
  deletedUid?: string;
  /** What a refresh's answer shows. */
  refreshed?: Pick<Pool, 'uid' | 'version' | 'image'>;
  list?: { version: number; pools: Pool[] };
  /** The newest write that this replica had acknowledged when the request was sent. */
  ownWrite: number;
}

export type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; version: number; pool: Pool }
  | { type: 'BOOKMARK'; version: number; pool?: undefined };

/** A watch from one version, with all of its resumptions on either replica. */
export interface WatchSession {
  watcher: string;
  color?: string;
  from: number;
  events: WatchEvent[];
  /** It ended with a 410. */
  expired: boolean;
}

export interface History {
  commits: Commit[];
  /** From the one that the run started with. */
  secret: SecretVersion[];
  operations: Operation[];
  sessions: WatchSession[];
  /** The last write, made after the faults. Every watcher must get that far. */
  finalVersion: number;
}

export interface Violation {
  property: 'lost' | 'twice' | 'defaults' | 'gone' | 'watch' | 'read';
  message: string;
  evidence: unknown;
}

export const isWrite = ({ verb }: Intent) => verb !== 'get' && verb !== 'list';

/** What a client may conclude from an answer. */
export function outcomeOf({ code, retryAfter }: Operation) {
  if (code >= 200 && code < 300) return 'acknowledged';
  return retryAfter || (code >= 400 && code < 500) ? 'refused' : 'uncertain';
}
