import type { AccessAttributes, Decision } from '../../../apis/meta/authorization.js';
import type { KubeObject, ObjectMeta, UserInfo, Verb } from '../../../apis/meta/types.js';
import type { Identity } from '../../../client/kubeconfig.js';
import type { PackedText } from '../../../registry/generic/cacher/packed-item.js';
import type { Presented } from '../../../registry/generic/cacher/present.js';
import type { WriteCall, WriteResult } from '../../../registry/generic/resource.js';
import type { MetricChange } from './metrics.js';
import type { Outcome } from './outcome.js';
import type { WriteFlags } from './write-parts.js';

/** What the main thread and a worker thread say to each other. All of it is plain data. */

export interface WorkerData {
  flags: WriteFlags;
  logLevel: string;
  /** The URL of the host. */
  server: string;
  /** The URL of the proxy that leads to it. */
  proxy?: string;
}

/** Names a resource. `definition` is a kind's ApplicationDefinition as it is in force, or the summaries' kinds. */
export interface ResourceRef {
  group: string;
  plural: string;
  definition?: KubeObject;
}

export interface WriteJob {
  id: number;
  resource: ResourceRef;
  call: WriteCall;
  user: UserInfo;
  namespace: string;
  auditId?: string;
  /** What the namespace may still store. */
  bytesLeft: number;
  historyBytesLeft: number;
}

/** All that a write has to report, whether or not it succeeded. */
export interface WriteReport {
  outcome: Outcome<Omit<WriteResult, 'item'> & { item: PackedText }>;
  warnings: string[];
  annotations: [key: string, value: string][];
  /** The backing object, if the host accepted a write of it. */
  written?: Uint8Array;
  /** The metadata of the backing object, if the host removed it. */
  deleted?: ObjectMeta;
  overNamespaceLimit?: boolean;
  /** What the write added to the metrics. */
  metrics: MetricChange[];
}

export interface WorkerFunctions {
  present(resource: ResourceRef, json: Uint8Array): Presented<PackedText>;
  write(job: WriteJob): Promise<WriteReport>;
  abort(id: number): void;
}

export interface MainFunctions {
  identity(): Promise<Identity>;
  authorize(user: UserInfo, attributes: AccessAttributes): Promise<Outcome<Decision>>;
  /** `RequestContext.authorize` of a write that is under way. */
  authorizeWrite(id: number, verb: Verb, name: string): Promise<Outcome<void>>;
  /** One line of pino's. */
  log(line: string): void;
}
