import pino from 'pino';
import type { HelmRelease } from '../../apis/helm/types.js';
import type { Admission } from '../generic/admission.js';
import type { RequestContext } from '../generic/resource.js';
import type { Storage } from '../generic/storage/storage.js';
import { Store } from '../generic/store/store.js';
import type { Definition } from './definitions/definition.js';
import type { TenantQuota } from './kinds/tenant-quota.js';
import { PlatformDefaulter, type ValuesReader } from './platform-defaults/defaulter.js';
import type { SpecPolicy } from './spec-rules.js';
import { applicationStrategy } from './strategy.js';

const ADMIT_ALL: Admission = {
  mutate: ({ object }) => Promise.resolve(object),
  validate: () => Promise.resolve(),
};

export interface StandaloneParts {
  storage: Storage<HelmRelease>;
  readValues: ValuesReader;
  policy: SpecPolicy;
  quota?: TenantQuota;
  /** Without it, everything is admitted. */
  admission?: Admission;
  allowOwnerReferences?: boolean;
}

/** The store of one kind for use outside the server, where nothing guards a delete. */
export function standaloneStore(
  definition: Definition,
  { storage, readValues, policy, quota, admission = ADMIT_ALL, allowOwnerReferences = false }: StandaloneParts,
): Store<HelmRelease> {
  const parts = { defaulter: new PlatformDefaulter(readValues, policy), policy, quota, log: pino({ enabled: false }) };
  const options = { admission, guards: [], allowOwnerReferences };
  return new Store(applicationStrategy(definition, parts), storage, options);
}

/** A request to such a store. Nothing is logged, and the further rights that a write may ask for count as held. */
export function standaloneContext(
  request: Pick<RequestContext, 'user' | 'namespace'> & Partial<Pick<RequestContext, 'signal' | 'warn'>>,
): RequestContext {
  const { signal = new AbortController().signal, warn = () => {} } = request;
  return { ...request, signal, warn, annotate: () => {}, authorize: () => Promise.resolve() };
}
