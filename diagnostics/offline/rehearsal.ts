import type { HelmRelease } from '../../apis/helm/types.js';
import { objectAt, withoutPaths, type JsonObject } from '../../apis/meta/json.js';
import type { Patch, WriteOptions } from '../../apis/meta/options.js';
import { StatusError } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import { standaloneContext, standaloneStore, type StandaloneParts } from '../../registry/apps/standalone.js';
import type { Admission } from '../../registry/generic/admission.js';
import type { MemoryStorage } from '../../registry/generic/storage/memory.js';

/** As kubectl and Flux send them, so that an unknown field outside `spec` is a refusal. */
const OPTIONS: WriteOptions = { dryRun: false, fieldManager: 'kubectl', fieldValidation: 'Strict', stated: {} };
/** An export has these. They speak of one object in one cluster, so nothing here could meet them. */
const PRECONDITIONS = ['uid', 'resourceVersion', 'managedFields'].map((key) => ['metadata', key]);

export interface RehearsalParts extends Omit<StandaloneParts, 'storage'> {
  admission: Admission;
  user: UserInfo;
}

export interface Rehearsed {
  definition: Definition;
  namespace: string;
  manifest: JsonObject;
  /** Makes the write an update of this version. */
  previous?: JsonObject;
}

export interface Outcome {
  warnings: string[];
  /** What the server would store, or its refusal. */
  result: HelmRelease | StatusError;
  /** The previous version was stored first. It is not if it has no usable name or shape. */
  updated: boolean;
}

/** Sends a manifest through the server's own write pipeline, which stores it in memory. */
export async function rehearse(
  parts: RehearsalParts,
  storage: MemoryStorage<HelmRelease>,
  write: Rehearsed,
): Promise<Outcome> {
  const { definition, namespace, manifest } = write;
  const warnings = new Set<string>();
  const context = standaloneContext({ user: parts.user, namespace, warn: (text) => warnings.add(text) });
  const store = standaloneStore(definition, { ...parts, storage });
  const updated = await storePrevious(parts, storage, write);
  const body = { value: withoutPaths(manifest, PRECONDITIONS), duplicates: [] };
  const result = await refusalOr(async () => {
    const item = updated
      ? (await store.patch(context, nameOf(manifest), { ...body, type: 'apply' }, OPTIONS)).item
      : await store.create(context, body, OPTIONS);
    return storage.peek(namespace, definition.prefix + nameOf(item.object())).object!;
  });
  return { warnings: [...warnings], result, updated };
}

/** It was admitted once, perhaps under another schema and other policies, so today's cannot refuse it. */
async function storePrevious(
  { admission, policy, user, ...parts }: RehearsalParts,
  storage: MemoryStorage<HelmRelease>,
  { definition, namespace, previous }: Rehearsed,
): Promise<boolean> {
  if (!previous) return false;
  const store = standaloneStore(
    { ...definition, validateSpec: () => Promise.resolve([]), validateMemory: () => [] },
    {
      ...parts,
      storage,
      policy: { ...policy, specValidation: 'warn' },
      admission: {
        mutate: async (request, decode) => {
          const mutated = await refusalOr(() => admission.mutate(request, decode));
          return mutated instanceof StatusError ? request.object : mutated;
        },
        validate: () => Promise.resolve(),
      },
    },
  );
  const patch: Patch = { type: 'apply', value: withoutPaths(previous, PRECONDITIONS), duplicates: [] };
  const context = standaloneContext({ user, namespace });
  const options = { ...OPTIONS, fieldValidation: 'Ignore' } as const;
  const stored = await refusalOr(() => store.patch(context, nameOf(previous), patch, options));
  return !(stored instanceof StatusError);
}

function nameOf(object: JsonObject): string {
  return objectAt(object, 'metadata')['name'] as string;
}

function refusalOr<T>(write: () => Promise<T>): Promise<T | StatusError> {
  return write().catch((error: unknown) => {
    if (error instanceof StatusError) return error;
    throw error;
  });
}
