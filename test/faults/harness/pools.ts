import { isDeepStrictEqual } from 'node:util';
import { application, appsPath } from '../../support/objects.js';
import type { Pool } from '../checker/history.js';

const FACTORY = 'https://factory.example.com';
const INSTALLER = 'registry.example.com/installer';

export const PLATFORM_VALUES = JSON.stringify({
  _cluster: { 'worker-image': { catalog: 'true', 'factory-url': FACTORY, 'installer-repository': INSTALLER } },
});

export const poolsPath = (namespace: string) => appsPath(namespace, 'kubernetesnodeses');

/** No manifest names a platform default, so each PUT and apply is a chance to lose them. */
export const manifest = (name: string, spec: object, metadata?: object) =>
  application('KubernetesNodes', name, spec, metadata);

export function poolOfApplication({ metadata, spec }: any): Pool {
  return poolOf(metadata.name, metadata.uid, Number(metadata.resourceVersion), spec, metadata.labels?.color);
}

export const nameOfRelease = (name: string) => name.replace(/^kubernetes-nodes-/, '');

export function poolOfRelease({ metadata, spec }: any, version: number): Pool {
  const color = metadata.labels['apps.cozystack.io-color'];
  return poolOf(nameOfRelease(metadata.name), metadata.uid, version, spec.values, color);
}

function poolOf(name: string, uid: string, version: number, spec: any, color?: string): Pool {
  const { cluster: stamp, roles: tokens = [], notes = {}, osImage, talos } = spec;
  const hasDefaults = isDeepStrictEqual(
    [osImage, talos?.imageFactoryURL, talos?.installerRepository],
    [{ builtin: {} }, FACTORY, INSTALLER],
  );
  return { name, uid, version, stamp, tokens, notes, color, hasDefaults };
}
