import { stringify } from '../../../apis/meta/json.js';
import {
  alreadyExists,
  notFound,
  objectDetails,
  qualifiedName,
  StatusError,
  tooLarge,
  unavailable,
} from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import { HostError, HostFailure, HostUnreachable } from '../../../client/errors.js';
import { explainToCaller } from '../../../client/unavailable.js';
import { staleVersion } from './preconditions.js';
import type { Strategy } from './strategy.js';

/** The write may have been stored. It has no `Retry-After`, or clients would apply it twice by themselves. */
export class UncertainWrite extends StatusError {}

/** The host found another version than the one that the write was made for. */
export class LostRace extends Error {
  /** What to tell the caller, if a fresh read shows no other version after all. */
  readonly answer: StatusError;

  constructor(answer: StatusError) {
    super(answer.message);
    this.answer = answer;
  }
}

export interface FailedWrite<B extends KubeObject> {
  strategy: Strategy<B>;
  backingType: ResourceType;
  backing: B;
  name: string;
  dryRun: boolean;
}

const TOO_LARGE_FOR_ETCD = /etcdserver: request is too large|trying to send message larger than max/;

/** Puts a failed call to the host in the terms of the served resource, which is all that the caller knows. */
export function writeFailure<B extends KubeObject>(write: FailedWrite<B>, cause: unknown): unknown {
  if (!(cause instanceof HostFailure)) return cause;
  const { strategy, name, dryRun } = write;
  const subject = `${qualifiedName(strategy.info)} ${JSON.stringify(name)}`;
  const notStored = (): StatusError => unavailable(`cannot write ${subject}: ${explainToCaller(cause)}`, { cause });

  if (cause instanceof HostError) {
    if (cause.isAccessDenied || cause.isMissingType || cause.code === 429) return notStored();
    const refusal = refusalOf(write, cause);
    if (refusal) return refusal;
  }
  if (dryRun || (cause instanceof HostUnreachable && !cause.sent)) return notStored();
  const message = `the write of ${subject} may or may not have been stored, so read it before you repeat it: ${cause.why}`;
  return new UncertainWrite(503, 'ServiceUnavailable', message, { cause });
}

/** An answer by which the host has certainly stored nothing. */
function refusalOf<B extends KubeObject>(write: FailedWrite<B>, error: HostError): Error | undefined {
  const { strategy, name } = write;
  const { message = '', reason = '', details } = error.status;
  if (error.code === 413 || TOO_LARGE_FOR_ETCD.test(message)) {
    return tooLarge(
      `the object would be ${Buffer.byteLength(stringify(write.backing))} bytes, and etcd stores at most 1.5 MiB ` +
        'unless it is set otherwise; kubectl apply adds a copy of the spec, which --server-side avoids',
    );
  }
  if (error.isMissingObject) {
    if (details?.kind === 'namespaces') return new StatusError(404, reason, message, { details });
    return new LostRace(notFound(strategy.info, name));
  }
  if (reason === 'AlreadyExists') {
    const taken = message.startsWith('object is being deleted') ? reworded(write, error) : undefined;
    return new LostRace(taken ?? alreadyExists(strategy.info, name));
  }
  if (error.code === 409) {
    return new LostRace(message.includes('denied') ? reworded(write, error) : staleVersion(strategy.info, name));
  }
  const refused = error.code >= 400 && error.code < 500 && error.code !== 408;
  return refused || message.includes('failed calling webhook') ? reworded(write, error) : undefined;
}

function reworded<B extends KubeObject>(
  { strategy, backingType, backing, name }: FailedWrite<B>,
  error: HostError,
): StatusError {
  const { info } = strategy;
  const { message = error.message, reason = '', details } = error.status;
  const backingKind = qualifiedName({ group: backingType.group, plural: backingType.kind });
  const [theirs, ours] = [JSON.stringify(backing.metadata.name), JSON.stringify(name)];
  const reword = (text: string): string => {
    const renamed = text
      .replaceAll(`${qualifiedName(backingType)} ${theirs}`, () => `${qualifiedName(info)} ${ours}`)
      .replaceAll(`${backingKind} ${theirs}`, () => `${info.kind}.${info.group} ${ours}`);
    return strategy.reword?.(renamed) ?? renamed;
  };
  const causes = details?.causes?.map((cause) => ({
    reason: cause.reason,
    message: cause.message && reword(cause.message),
    field: cause.field && reword(cause.field),
  }));
  const kind = details?.kind === backingType.kind ? info.kind : info.plural;
  return new StatusError(error.code, reason, reword(message), {
    details: { ...objectDetails(info, name), kind, causes },
    cause: error,
  });
}
