import { formatLabelSelector } from '../../apis/meta/label-selector.js';
import { concurrently } from '../../client/concurrency/concurrently.js';
import { hostAnswered, HostFailure } from '../../client/errors.js';
import { hostMessageOf } from '../../diagnostics/cluster-reads.js';
import {
  describeApplication,
  noSuchApplication,
  selectKinds,
  type ApplicationRef,
  type Selection,
} from '../../diagnostics/selection.js';
import type { Application } from '../../registry/apps/mapping.js';
import { compareText } from '../../registry/generic/fieldmanager/go-json.js';
import type { ApplicationsApi, Defaults } from '../applications/api.js';
import { isAccessDenied } from '../applications/retries.js';

/** Few enough to stay within one caller's share of the server. */
export const CALLS_AT_ONCE = 4;

type Found = { ref: ApplicationRef; application: Application };
export type Surveyed = Found &
  Omit<Defaults, 'metadata'> & {
    /** Why the server cannot work out its defaults. It then has no fields. */
    failure?: string;
  };

/** Reads the selected applications with their defaults, in the order of namespace and name. */
export async function survey(
  api: ApplicationsApi,
  selection: Selection,
  warn: (text: string) => void,
): Promise<Surveyed[]> {
  /** Tenants may not edit every kind. So unless kinds are named, RBAC's denials are warnings, if any call succeeds. */
  async function gather<T, R>(items: T[], kindOf: (item: T) => string, read: (item: T) => Promise<R[]>): Promise<R[]> {
    const results: R[][] = [];
    const denials = new Map<string, Error>();
    await concurrently(items, CALLS_AT_ONCE, async (item) => {
      try {
        results.push(await read(item));
      } catch (error) {
        if (selection.targets.length || !isAccessDenied(error)) throw error;
        denials.set(kindOf(item), error);
      }
    });
    for (const [kind, denial] of denials) {
      if (!results.length) throw denial;
      warn(`applications of the kind ${kind} are left out: ${hostMessageOf(denial)}`);
    }
    return results.flat();
  }

  const found = await gather(
    [...selectKinds(selection, api.kinds)],
    ([{ kind }]) => kind,
    ([{ kind }, names]) => (names.size ? findNamed(api, kind, names, selection) : findAll(api, kind, selection)),
  );
  const surveyed = await gather(
    found,
    ({ ref }) => ref.kind,
    (one) => withFields(api, one),
  );
  return surveyed.sort((a, b) => compare(a.ref, b.ref));
}

async function findAll(api: ApplicationsApi, kind: string, { namespace, labels }: Selection): Promise<Found[]> {
  return (await api.list(kind, namespace, formatLabelSelector(labels))).map((application) => {
    const { namespace = '', name = '' } = application.metadata;
    return { ref: { namespace, kind, name }, application };
  });
}

async function findNamed(
  api: ApplicationsApi,
  kind: string,
  names: Set<string>,
  { namespace }: Selection,
): Promise<Found[]> {
  const found: Found[] = [];
  for (const name of names) {
    const ref = { namespace, kind, name };
    const application = await api.get(ref);
    if (!application) throw noSuchApplication(kind, name, namespace);
    found.push({ ref, application });
  }
  return found;
}

/** Empty if the application has gone meanwhile. */
async function withFields(api: ApplicationsApi, { ref, application: listed }: Found): Promise<Surveyed[]> {
  let defaults: Defaults | undefined;
  try {
    defaults = await api.defaults(ref);
  } catch (cause) {
    if (!(cause instanceof HostFailure) || isAccessDenied(cause)) throw cause;
    if (hostAnswered(cause, 500)) return [{ ref, application: listed, fields: [], failure: hostMessageOf(cause) }];
    throw new Error(`cannot read the defaults of ${describeApplication(ref)}: ${hostMessageOf(cause)}`, { cause });
  }
  if (!defaults) return [];
  // A list comes from a cache, and may still show the Ready of before an earlier run's edit.
  const application =
    defaults.metadata.resourceVersion === listed.metadata.resourceVersion ? listed : await api.get(ref);
  return application
    ? [{ ref, application, fields: defaults.fields, lastRefreshGeneration: defaults.lastRefreshGeneration }]
    : [];
}

function compare(a: ApplicationRef, b: ApplicationRef): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name) || compareText(a.kind, b.kind);
}
