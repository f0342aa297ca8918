import type { ListOptions } from '../../../apis/meta/options.js';

/** A read that memory could answer. An empty namespace means all of them. */
export interface CachedRead {
  namespace: string;
  /** Absent if the read is not a list request, such as for the initial events of a watch. */
  options?: ListOptions;
  /** The resourceVersion that the answer from memory would carry. */
  version: number;
  /** An earlier view served that version. If the policy then says no, the cacher itself waits for a newer one. */
  outdated: boolean;
  /** Asks the host whether etcd's revision is above this one. */
  hostIsPast(version: number): Promise<boolean>;
}

/** An optional hook, for clients that need a newer resourceVersion on a list than Kubernetes promises. */
export interface ListPolicy {
  /** The server has ended a watch whose client holds `version`, and a list from memory may still carry that version. */
  noteWatchEnd(namespace: string, version: number): void;
  /** True to answer the read from the host, under etcd's current revision. */
  prefersHost(read: CachedRead): Promise<boolean>;
}
