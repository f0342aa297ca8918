import { objectAt } from '../../../apis/meta/json.js';
import { objectKey, parseApiVersion, type KubeObject } from '../../../apis/meta/types.js';
import {
  NotAtHand,
  type ClusterObjects,
  type ObjectsOfKind,
} from '../../../apiserver/admission/standalone/cluster-objects.js';
import type { Manifest } from '../manifest.js';

/** Files hold only a part of a cluster, so what they lack is unknown, and not absent. */
export function fileObjects(manifests: readonly Manifest[]): ClusterObjects {
  const kinds = new Map<string, Map<string, KubeObject>>();
  for (const { group, kind, namespace, name, value } of manifests) {
    const objects = kinds.get(`${group} ${kind}`) ?? new Map<string, KubeObject>();
    const metadata = { ...objectAt(value, 'metadata'), name, namespace: namespace || undefined };
    kinds.set(`${group} ${kind}`, objects.set(objectKey(metadata), { ...value, metadata }));
  }
  return {
    ofKind({ apiVersion, kind }) {
      const objects = kinds.get(`${parseApiVersion(apiVersion).group} ${kind}`);
      return objects ? Promise.resolve(objectsOfKind(kind, objects)) : lacking(kind);
    },
  };
}

/** A file does not say whether a kind has namespaces, so an object that names none stands in any. */
function objectsOfKind(kind: string, objects: Map<string, KubeObject>): ObjectsOfKind {
  const all = [...objects.values()];
  return {
    namespaced: true,
    get(namespace, name) {
      const object = objects.get(objectKey({ namespace, name })) ?? objects.get(objectKey({ name }));
      return object ? Promise.resolve(object) : lacking(`${kind} ${namespace ? `${namespace}/` : ''}${name}`);
    },
    list(namespace) {
      const listed = all.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
      return listed.length ? Promise.resolve(listed) : lacking(`${kind} of the namespace ${namespace}`);
    },
  };
}

function lacking(what: string): Promise<never> {
  return Promise.reject(new NotAtHand(`--platform holds no ${what}`));
}
