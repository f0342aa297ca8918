import { stringify } from '../../../apis/meta/json.js';
import {
  alreadyExists,
  notFound,
  objectDetails,
  StatusError,
  subjectOf,
  tooLarge,
  unavailable,
} from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import { StorageError } from '../storage/storage.js';
import { staleVersion } from './preconditions.js';
import type { Strategy } from './strategy.js';

/** The write may have been stored. It has no `Retry-After`, or clients would apply it twice by themselves. */
export class UncertainWrite extends StatusError {}

/** The storage holds another version than the one that the write was computed from, so the store tries again. */
export class WriteConflict extends Error {
  /** What to tell the caller if a live read shows no other version after all. */
  readonly answer: StatusError;

  constructor(answer: StatusError) {
    super(answer.message);
    this.answer = answer;
  }
}

/** Words a failed read in terms of the served resource, which is all that the caller knows. */
export function failedRead(info: ResourceType, name: string, error: unknown): unknown {
  if (!(error instanceof StorageError)) return error;
  return unavailable(`cannot read ${subjectOf(info, name)}: ${error.message}`, { cause: error.cause });
}

/** The same for a failed write or delete of `backing`. */
export function failedWrite<B extends KubeObject>(strategy: Strategy<B>, backing: B, error: unknown): unknown {
  if (!(error instanceof StorageError)) return error;
  const { info, mapping } = strategy;
  const { message, cause } = error;
  const name = mapping.nameOf(backing);
  const refusal = error.refusal && reworded(strategy, backing, error.refusal, cause);
  switch (error.reason) {
    case 'NotFound':
      return new WriteConflict(notFound(info, name));
    case 'AlreadyExists':
      return new WriteConflict(refusal ?? alreadyExists(info, name));
    case 'Conflict':
      return new WriteConflict(refusal ?? staleVersion(info, name));
    case 'TooLarge':
      return tooLarge(
        `the object would be ${Buffer.byteLength(stringify(backing))} bytes, and etcd stores at most 1.5 MiB ` +
          'unless it is set otherwise; kubectl apply adds a copy of the spec, which --server-side avoids',
      );
    case 'Refused':
      return refusal ?? error;
    case 'Unavailable':
      return unavailable(`cannot write ${subjectOf(info, name)}: ${message}`, { cause });
    case 'Uncertain': {
      const advice = 'may or may not have been stored, so read it before you repeat it';
      const text = `the write of ${subjectOf(info, name)} ${advice}: ${message}`;
      return new UncertainWrite(503, 'ServiceUnavailable', text, { cause });
    }
  }
}

/** The storage's refusal, with the served object's type, name and fields in place of the backing object's. */
function reworded<B extends KubeObject>(
  { info, mapping, wording }: Strategy<B>,
  backing: B,
  { code, reason, message, details }: StatusError,
  cause: unknown,
): StatusError {
  const { backingType } = mapping;
  const name = mapping.nameOf(backing);
  // Kubernetes names an object by its kind in a 422, and by its resource in every other error.
  const byKind = ({ group, kind }: ResourceType, named = ''): string => subjectOf({ group, plural: kind }, named);
  const reword = (text: string): string => {
    const renamed = text
      .replaceAll(subjectOf(backingType, backing.metadata.name ?? ''), () => subjectOf(info, name))
      .replaceAll(byKind(backingType, backing.metadata.name), () => byKind(info, name));
    return wording?.refusal?.(renamed) ?? renamed;
  };
  const causes = details?.causes?.map((one) => ({
    reason: one.reason,
    message: one.message && reword(one.message),
    field: one.field && reword(one.field),
  }));
  const kind = details?.kind === backingType.kind ? info.kind : info.plural;
  return new StatusError(code, reason, reword(message), {
    details: { ...objectDetails(info, name), kind, causes },
    cause,
  });
}
