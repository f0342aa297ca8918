import { APPS_GROUP } from '../../../apis/apps/release.js';
import { field, type FieldError } from '../../../apis/meta/field-errors.js';
import {
  inForce,
  objectName,
  typeName,
  WEBHOOK_CONFIGURATIONS,
  type CriticalResource,
  type ObjectRef,
  type TypeRef,
} from '../../../apis/protection/types.js';
import { readAggregatedApiServices, servesAnyGroup, type ApiService } from './api-services.js';
import { RELEASES, backingRef } from './applications.js';
import { waitersFor, WaitGraph } from './deadlock.js';
import type { LookupParts } from './served-types.js';
import { readCriticalResources } from './critical-resources.js';
import { scopeProblem, LiveReader } from './live-reader.js';

export interface ValidationParts extends LookupParts {
  /** The API groups that this server serves, and so guards in process. */
  ownGroups: readonly string[];
}

export interface ClusterState extends ValidationParts {
  /** The stored CriticalResources. */
  criticals: readonly CriticalResource[];
  aggregated: readonly ApiService[];
  reader: LiveReader;
}

export interface ValidationResult {
  errors: FieldError[];
  warnings: string[];
}

/** A place in the spec that names a type, and what has to be possible with that type. */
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

/** What the CRD's schema cannot check, because it depends on the rest of the cluster. */
export async function validateCritical(
  critical: CriticalResource,
  surroundings: ClusterState,
): Promise<ValidationResult> {
  const mentions = referencesOf(critical);
  const types = await Promise.all(mentions.map((mention) => checkType(mention, surroundings.reader)));
  return {
    errors: [
      ...checkInterceptable(critical.spec.resource, surroundings),
      ...(await checkDeadlocks(critical, mentions, surroundings)),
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
  mentions: SpecReference[],
  { criticals, catalog, reader: survey }: ClusterState,
): Promise<FieldError[]> {
  if (!inForce(critical)) return [];
  const { resource } = critical.spec;
  const others = criticals.filter((other) => inForce(other) && other.metadata.name !== critical.metadata.name);
  const all = [critical, ...others];
  const unprefixed = await unprefixedApplications(all, survey);
  const graph = new WaitGraph(all, (ref) => backingRef(catalog, ref, unprefixed));
  const check = (path: string, waiter: ObjectRef, awaited: ObjectRef): FieldError[] => {
    const cycle = graph.cycle(waiter, awaited);
    return cycle
      ? [field.forbidden(path, `a deadlock, in a cycle where each waits for the next: ${cycle.join(' -> ')}`)]
      : [];
  };
  const byBlockers = mentions.flatMap(({ path, ref }) => ('name' in ref ? check(path, resource, ref) : []));
  return byBlockers.length
    ? byBlockers
    : waitersFor(critical).flatMap((waiter) => check(RESOURCE_PATH, waiter, resource));
}

/** The applications that these CriticalResources also name by a release that lacks its kind's prefix. */
async function unprefixedApplications(criticals: CriticalResource[], survey: LiveReader): Promise<ObjectRef[]> {
  const objects = criticals.flatMap(referencesOf).flatMap(({ ref }) => ('name' in ref ? [ref] : []));
  const named = new Set(objects.map(objectName));
  const unprefixed: ObjectRef[] = [];
  for (const ref of objects) {
    const namesake = { ...ref, ...RELEASES };
    if (ref.group !== APPS_GROUP || !named.has(objectName(namesake))) continue;
    const [application, release] = await Promise.all([survey.find(ref), survey.find(namesake)]);
    if (application?.uid && application.uid === release?.uid) unprefixed.push(ref);
  }
  return unprefixed;
}

/** A type that is not served is only warned of, since its CRD may come later in the same apply. */
async function checkType({ path, ref, verb }: SpecReference, survey: LiveReader): Promise<Partial<ValidationResult>> {
  const type = await survey.type(ref).catch(() => 'unknown' as const);
  if (type === 'unknown') return { warnings: [`${path}: cannot tell whether ${typeName(ref)} is served`] };
  if (!type) return { warnings: [`${path}: ${typeName(ref)} is not served, so there is no such object now`] };
  if (!type.verbs.includes(verb)) {
    return { errors: [field.invalid(`${path}.resource`, ref.resource, `${typeName(ref)} has no verb ${verb}`)] };
  }
  if (!('name' in ref)) return {};
  const problem = scopeProblem(type, ref);
  return problem ? { errors: [field.invalid(`${path}.namespace`, ref.namespace ?? '', problem)] } : {};
}
