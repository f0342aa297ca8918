import { field, show } from '../../apis/meta/field-errors.js';
import { getOwn, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import type { DeleteOptions } from '../../apis/meta/options.js';
import { badRequest } from '../../apis/meta/status.js';
import { refuseInvalidOptions } from './errors.js';
import { booleanParameter, integerParameter } from './query.js';
import { dryRunProblems } from './write-options.js';

const POLICIES = ['Foreground', 'Background', 'Orphan'];

type Unchecked = Omit<DeleteOptions, 'dryRun' | 'propagationPolicy'> & { dryRun: string[]; propagationPolicy?: string };

function checked({ dryRun, propagationPolicy: policy, ...rest }: Unchecked): DeleteOptions {
  const causes = [];
  if (policy !== undefined && rest.orphanDependents !== undefined) {
    const why = 'orphanDependents and deletionPropagation cannot be both set';
    causes.push(field.invalid('propagationPolicy', policy, why));
  }
  if (policy !== undefined && !POLICIES.includes(policy)) {
    causes.push(field.notSupported('propagationPolicy', policy, [...POLICIES, 'nil']));
  }
  refuseInvalidOptions('DeleteOptions', [...causes, ...dryRunProblems(dryRun)]);
  return { ...rest, dryRun: dryRun.length > 0, propagationPolicy: policy as DeleteOptions['propagationPolicy'] };
}

export function deleteOptionsFromQuery(query: URLSearchParams): DeleteOptions {
  const uid = query.get('uid') || undefined;
  const resourceVersion = query.get('resourceVersion') || undefined;
  return checked({
    dryRun: query.getAll('dryRun'),
    gracePeriodSeconds: integerParameter(query, 'gracePeriodSeconds'),
    preconditions: uid || resourceVersion ? { uid, resourceVersion } : undefined,
    propagationPolicy: query.get('propagationPolicy') ?? undefined,
    orphanDependents: booleanParameter(query, 'orphanDependents'),
  });
}

const isString = (value: Json): value is string => typeof value === 'string';
const isBoolean = (value: Json): value is boolean => typeof value === 'boolean';
const isInteger = (value: Json): value is number => Number.isSafeInteger(value);
const isStringList = (value: Json): value is string[] => Array.isArray(value) && value.every(isString);

/** A null is the same as an absent member. */
function member<T extends Json>(
  object: JsonObject,
  key: string,
  is: (value: Json) => value is T,
  expected: string,
): T | undefined {
  const value = getOwn(object, key) ?? undefined;
  if (value === undefined || is(value)) return value;
  throw badRequest(`invalid DeleteOptions: ${key} must be ${expected}, not ${show(value)}`);
}

/** Unknown members are ignored, as in Kubernetes. */
export function deleteOptionsFromBody(value: Json): DeleteOptions {
  const body = value ?? {};
  if (!isObject(body)) throw badRequest('the body of a delete must be a DeleteOptions object');
  const kind = member(body, 'kind', isString, 'a string');
  if (kind && kind !== 'DeleteOptions')
    throw badRequest(`the body of a delete must be DeleteOptions, not ${show(kind)}`);
  const preconditions = member(body, 'preconditions', isObject, 'an object');
  return checked({
    dryRun: member(body, 'dryRun', isStringList, 'a list of strings') ?? [],
    gracePeriodSeconds: member(body, 'gracePeriodSeconds', isInteger, 'an integer'),
    preconditions: preconditions && {
      uid: member(preconditions, 'uid', isString, 'a string'),
      resourceVersion: member(preconditions, 'resourceVersion', isString, 'a string'),
    },
    propagationPolicy: member(body, 'propagationPolicy', isString, 'a string'),
    orphanDependents: member(body, 'orphanDependents', isBoolean, 'true or false'),
  });
}
