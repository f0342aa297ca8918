import { decodeBody } from '../../../../apis/codec/body.js';
import { CONFIG_MAPS } from '../../../../apis/meta/builtin-types.js';
import { getPath } from '../../../../apis/meta/json.js';
import { StatusError } from '../../../../apis/meta/status.js';
import type { KubeObject, ResourceType, StringMap } from '../../../../apis/meta/types.js';
import { DEPLOYMENTS } from '../../server/workloads.js';

/** What one object says of Cozystack's version. */
export interface Version {
  /** As a report shows it: "v1.7.3", or "migration 61". */
  text: string;
  release?: { major: number; minor: number };
  migration?: number;
}

export interface VersionSource {
  type: ResourceType;
  namespace: string;
  name: string;
  /** `undefined` if the object holds nothing that looks like a version. */
  versionOf(object: KubeObject): Version | undefined;
}

type ConfigMap = KubeObject & { data?: StringMap };
type Container = { name: string; image?: string; env?: { name: string; value?: string }[] };
type Deployment = KubeObject & { spec?: { template: { spec: { containers: Container[] } } } };

const OPERATOR = 'cozystack-operator';
const RELEASE = /^v?(\d{1,4})\.(\d{1,4})(\.\d{1,4})?([-+][\w.+-]{1,60})?$/;

/** No one object states the version on every installation. The most exact comes first. */
export const VERSION_SOURCES: readonly VersionSource[] = [
  { type: DEPLOYMENTS, namespace: 'cozy-system', name: OPERATOR, versionOf: operatorVersion },
  { type: CONFIG_MAPS, namespace: 'cozy-dashboard', name: 'cozy-dashboard-console-config', versionOf: consoleVersion },
  { type: CONFIG_MAPS, namespace: 'cozy-system', name: 'cozystack-version', versionOf: migrationVersion },
];

/** The variable is what the operator itself reports, but a Helm install leaves it out by default. */
function operatorVersion({ spec }: Deployment): Version | undefined {
  const containers = spec?.template.spec.containers ?? [];
  const { env, image = '' } = containers.find(({ name }) => name === OPERATOR) ?? containers[0] ?? {};
  const variable = env?.findLast(({ name }) => name === 'COZYSTACK_VERSION')?.value;
  const tag = /:([^:/]+)$/.exec(image.replace(/@.*/, ''))?.[1];
  return parseRelease(variable) ?? parseRelease(tag);
}

function consoleVersion({ data }: ConfigMap): Version | undefined {
  try {
    return parseRelease(getPath(decodeBody(Buffer.from(data?.['config.json'] ?? ''), 'json').value, ['version']));
  } catch (error) {
    if (error instanceof StatusError) return undefined;
    throw error;
  }
}

function migrationVersion({ data }: ConfigMap): Version | undefined {
  const digits = data?.['version']?.trim() ?? '';
  return /^\d{1,9}$/.test(digits) ? { text: `migration ${Number(digits)}`, migration: Number(digits) } : undefined;
}

function parseRelease(value: unknown): Version | undefined {
  const [text, major, minor] = (typeof value === 'string' && RELEASE.exec(value.trim())) || [];
  return text ? { text, release: { major: Number(major), minor: Number(minor) } } : undefined;
}
