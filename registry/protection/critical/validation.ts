import { APPS_GROUP } from '../../../apis/apps/release.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import {
  groupResourceName,
  inForce,
  objectName,
  WEBHOOK_CONFIGURATIONS,
  type CriticalResource,
  type ObjectRef,
  type TypeRef,
} from '../../../apis/protection/types.js';
import { readAggregatedApiServices, servesAnyGroup, type ApiService } from './api-services.js';
import { backingRef, RELEASES } from './applications.js';
import { cycleFinder, waitersFor } from './deadlock.js';
import { LiveReader, readCriticalResources, scopeProblem } from './live-reader.js';
import type { LookupParts } from './served-types.js';

export interface ValidationParts extends LookupParts {
  /** The API groups that this server serves. It guards their deletes itself, with no webhook. */
  ownGroups: readonly string[];
}

/** What a CriticalResource is validated against. */
export interface ClusterState extends ValidationParts {
  criticals: readonly CriticalResource[];
  aggregated: readonly ApiService[];
  reader: LiveReader;
}

interface ValidationResult {
  errors: FieldError[];
  warnings: string[];
}

/** A field of the spec that names a type or an object, and the verb that the type must support. */
interface SpecReference {
  path: string;
  ref: TypeRef | ObjectRef;
  verb: 'delete' | 'get' | 'list';
}

const RESOURCE_PATH = 'spec.resource';

export async function readClusterState(parts: ValidationParts, signal: AbortSignal): Promise<ClusterState> {
  const { host } = parts;
  const [criticals, aggregated] = await Promise.all([
    readCriticalResources(host, signal),
    readAggregatedApiServices(host, signal),
  ]);
  return { ...parts, criticals, aggregated, reader: new LiveReader(parts, signal) };
}

/** Checks what the CRD's schema cannot, because it depends on the rest of the cluster. */
export async function validateCritical(critical: CriticalResource, cluster: ClusterState): Promise<ValidationResult> {
  const references = referencesOf(critical);
  const types = await Promise.all(references.map((reference) => checkType(reference, cluster.reader)));
  return {
    errors: [
      ...checkInterceptable(critical.spec.resource, cluster),
      ...(await checkDeadlocks(critical, references, cluster)),
      ...types.flatMap(({ errors = [] }) => errors),
    ],
    warnings: types.flatMap(({ warnings = [] }) => warnings),
  };
}

export function referencesOf({ spec }: CriticalResource): SpecReference[] {
  const blockers = (spec.deletionBlockers ?? []).map((blocker, index): SpecReference => {
    const path = `spec.deletionBlockers[${index}]`;
    return blocker.type === 'Finalizer'
      ? { path: `${path}.finalizer`, ref: blocker.finalizer, verb: 'list' }
      : { path: `${path}.specificResource`, ref: blocker.specificResource, verb: 'get' };
  });
  return [{ path: RESOURCE_PATH, ref: spec.resource, verb: 'delete' }, ...blockers];
}

function checkInterceptable({ group = '' }: ObjectRef, { aggregated, ownGroups }: ClusterState): FieldError[] {
  const refuse = (why: string): FieldError[] => [field.invalid(`${RESOURCE_PATH}.group`, group, why)];
  if (group === WEBHOOK_CONFIGURATIONS.group) return refuse('no webhook is asked about admission configuration');
  const foreign = !ownGroups.includes(group) && aggregated.some((service) => servesAnyGroup(service, [group]));
  return foreign ? refuse('another aggregated server serves it, and kube-apiserver asks no webhook about that') : [];
}

async function checkDeadlocks(
  critical: CriticalResource,
  references: SpecReference[],
  { criticals, catalog, reader }: ClusterState,
): Promise<FieldError[]> {
  if (!inForce(critical)) return [];
  const { resource } = critical.spec;
  const others = criticals.filter((other) => inForce(other) && other.metadata.name !== critical.metadata.name);
  const all = [critical, ...others];
  const unprefixed = await unprefixedApplications(all, reader);
  const findCycle = cycleFinder(all, (ref) => backingRef(catalog, ref, unprefixed));
  const check = (path: string, waiter: ObjectRef, awaited: ObjectRef): FieldError[] => {
    const cycle = findCycle(waiter, awaited)?.join(' -> ');
    return cycle ? [field.forbidden(path, `a deadlock, in a cycle where each waits for the next: ${cycle}`)] : [];
  };
  const byBlockers = references.flatMap(({ path, ref }) => ('name' in ref ? check(path, resource, ref) : []));
  return byBlockers.length
    ? byBlockers
    : waitersFor(critical).flatMap((waiter) => check(RESOURCE_PATH, waiter, resource));
}

/** The applications whose HelmRelease lacks the kind's prefix, among those that are named in both ways. */
async function unprefixedApplications(criticals: CriticalResource[], reader: LiveReader): Promise<ObjectRef[]> {
  const objects = criticals.flatMap(referencesOf).flatMap(({ ref }) => ('name' in ref ? [ref] : []));
  const named = new Set(objects.map(objectName));
  const unprefixed: ObjectRef[] = [];
  for (const ref of objects) {
    const namesake = { ...ref, ...RELEASES };
    if (ref.group !== APPS_GROUP || !named.has(objectName(namesake))) continue;
    const [application, release] = await Promise.all([reader.find(ref), reader.find(namesake)]);
    if (application?.uid && application.uid === release?.uid) unprefixed.push(ref);
  }
  return unprefixed;
}

/** A type that is not served gets only a warning, since its CRD may come later in the same apply. */
async function checkType({ path, ref, verb }: SpecReference, reader: LiveReader): Promise<Partial<ValidationResult>> {
  const typeName = groupResourceName(ref);
  const type = await reader.type(ref).catch(() => 'unknown' as const);
  if (type === 'unknown') return { warnings: [`${path}: cannot tell whether ${typeName} is served`] };
  if (!type) return { warnings: [`${path}: ${typeName} is not served, so there is no such object now`] };
  if (!type.verbs.includes(verb)) {
    return { errors: [field.invalid(`${path}.resource`, ref.resource, `${typeName} has no verb ${verb}`)] };
  }
  if (!('name' in ref)) return {};
  const problem = scopeProblem(type, ref);
  return problem ? { errors: [field.invalid(`${path}.namespace`, ref.namespace ?? '', problem)] } : {};
}
