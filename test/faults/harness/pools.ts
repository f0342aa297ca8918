import { isDeepStrictEqual } from 'node:util';
import { filledFrom } from '../../registry/apps/fixture.js';
import { application, appsPath } from '../../support/objects.js';
import type { Operation, Pool } from '../checker/history.js';
import { imageIn } from './platform.js';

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

/** What the `defaults` subresource shows of a pool. */
export function poolOfDefaults({ metadata, fields }: any): Operation['refreshed'] {
  const stored = (path: string) => fields.find((field) => field.path === path)?.stored;
  const image = imageOf(stored('osImage'), stored('talos.imageFactoryURL'), stored('talos.installerRepository'));
  return { uid: metadata.uid, version: Number(metadata.resourceVersion), image };
}

function poolOf(name: string, uid: string, version: number, spec: any, color?: string): Pool {
  const { cluster: stamp, roles: tokens = [], notes = {}, osImage, talos } = spec;
  const image = imageOf(osImage, talos?.imageFactoryURL, talos?.installerRepository);
  return { name, uid, version, stamp, tokens, notes, color, image };
}

function imageOf(osImage: unknown, imageFactoryURL?: string, installerRepository?: string) {
  const image = imageIn(imageFactoryURL);
  const values = { osImage, talos: { imageFactoryURL, installerRepository } };
  return image && isDeepStrictEqual(values, filledFrom(image)) ? image : undefined;
}
