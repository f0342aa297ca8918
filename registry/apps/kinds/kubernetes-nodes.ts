import { show } from '../../../apis/meta/field-errors.js';
import type { JsonObject } from '../../../apis/meta/json.js';
import type { BuiltInDefaults } from '../platform-defaults/rules.js';
import { looseMember, mapAt, scalarAsText, UnreadableValues } from '../platform-defaults/values.js';
import type { SpecWrite } from './deprecations.js';

const SECTION = 'worker-image';
const SETTINGS = ['catalog', 'factory-url', 'installer-repository'] as const;

/** The key of `_cluster` that the built-in rules read, and the keys within it. All match in any case. */
export const WORKER_IMAGE = { section: SECTION, settings: SETTINGS };

// Proxmox clones a template, so it takes neither an image nor a factory.
const NOT_PROXMOX = '!has(spec.substrate) || spec.substrate != "proxmox"';

/** Where a worker pool gets its machine image from. */
export const WORKER_POOL_DEFAULTS: BuiltInDefaults = {
  subject: 'the platform worker pool defaults',
  reads: [['substrate']],
  rules: [
    { path: 'osImage', value: { builtin: {} }, when: `cluster["${SECTION}"].catalog == "true" && (${NOT_PROXMOX})` },
    { path: 'talos.imageFactoryURL', from: `_cluster.${SECTION}.factory-url`, when: NOT_PROXMOX },
    { path: 'talos.installerRepository', from: `_cluster.${SECTION}.installer-repository` },
  ],

  /** Each of the three settings becomes a string, empty if it is not set. */
  normalize(cluster: JsonObject): JsonObject {
    const section = mapAt(looseMember(cluster, SECTION), `_cluster.${SECTION}`);
    const settings = SETTINGS.map((key): [string, string] => {
      const text = scalarAsText(looseMember(section, key) ?? '');
      if (typeof text !== 'string') throw new UnreadableValues(`_cluster.${SECTION}.${key} is not a string`);
      return [key, text];
    });
    return { ...cluster, [SECTION]: { ...section, ...Object.fromEntries(settings) } };
  },
};

/** The chart has this prefix in its templates, and takes the pool's name from what follows it and the cluster's. */
const RELEASE_PREFIX = 'kubernetes-nodes-';

export function workerPoolWarnings({ spec: { cluster }, release }: SpecWrite): string[] {
  if (typeof cluster !== 'string' || !cluster || release.startsWith(`${RELEASE_PREFIX}${cluster}-`)) return [];
  return [
    `metadata.name should start with ${show(`${cluster}-`)}: the chart refuses a pool that is not named <spec.cluster>-<pool>`,
  ];
}
