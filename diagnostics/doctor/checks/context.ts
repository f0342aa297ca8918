import type { HostClient } from '../../../client/client.js';
import type { HostFailure } from '../../../client/errors.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import type { DefaultsOptions } from '../../../registry/apps/platform-defaults/kind-defaults.js';
import { readPlatformValues, type PlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import type { Writer } from '../../../registry/generic/resource.js';
import type { ResolvedDefinitions } from '../../cluster-reads.js';
import type { AccessReview, Features } from '../../permissions.js';
import type { Identity } from '../server/identity.js';

/** What every check is given, in the server's preflight and in `doctor`. */
export interface CheckContext {
  /** Calls the cluster as the server's account. */
  server: HostClient;
  features: Features & DefaultsOptions;
  /** The platform's Secret, as the server's account reads it. Throws a `HostFailure`. */
  readValues: () => Promise<PlatformValues>;
  /** The definitions that are served. Empty if they could not be read. */
  definitions: readonly Definition[];
  /** The store that serves a kind's writes, or `undefined` if the kind has just been removed. */
  writerOf: (definition: Definition, signal: AbortSignal) => Promise<Pick<Writer, 'write'> | undefined>;
  /** Where this is true, the account's rules may settle a permission. Any other gets an access review of its own. */
  trustsRules?: (review: AccessReview) => boolean;
  /** Is told which of the server's permissions were granted. */
  onAccessReviews?: (reviews: AccessReview[]) => void;
  signal: AbortSignal;
}

/** What `doctor` adds, for the checks that the preflight does not run. */
export interface DoctorContext extends CheckContext {
  /** Calls the cluster as the kubeconfig's user, who may read more of its setup than the server. */
  operator: HostClient;
  /** Whom `server` calls the cluster as. */
  identity: Identity;
  /** Every ApplicationDefinition with its problems, or why they could not be listed. */
  resolved: ResolvedDefinitions | HostFailure;
}

/** The `readValues` of one run of the checks, which share a single read. */
export function readValuesOnce(server: HostClient, signal: AbortSignal): CheckContext['readValues'] {
  let read: Promise<PlatformValues> | undefined;
  return () => (read ??= readPlatformValues(server, signal));
}
