import { apiVersionOf, type KubeObject, type ResourceType } from '../../../apis/meta/types.js';
import {
  NotAtHand,
  type ClusterObjects,
  type ObjectsOfKind,
} from '../../../apiserver/admission/standalone/cluster-objects.js';
import type { HostClient } from '../../../client/client.js';
import { discoverTypes } from '../../../client/discovery.js';
import { hostAnswered } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import { listAll, readTimeout } from '../../cluster-reads.js';

/** Reads each thing from the cluster once. What the user may not read is `NotAtHand`, and other failures are thrown. */
export function liveObjects(host: HostClient): ClusterObjects {
  const kinds = once(async (apiVersion: string, kind: string) => {
    const types = await ifAllowed(`discover ${apiVersion}`, discoverTypes(host, apiVersion, readTimeout()));
    const type = types.find((one) => one.kind === kind);
    return type && objectsOfType(host, type);
  });
  return { ofKind: ({ apiVersion, kind }) => kinds(apiVersion, kind) };
}

export function ifAllowed<T>(what: string, read: Promise<T>): Promise<T> {
  return read.catch((cause: unknown) => {
    throw hostAnswered(cause, 403) ? new NotAtHand(`you may not ${what}`, { cause }) : cause;
  });
}

function objectsOfType(host: HostClient, type: ResourceType): ObjectsOfKind {
  const resource = new HostResource(host, type);
  const where = (namespace: string): string => (namespace ? ` in ${namespace}` : '');
  return {
    namespaced: type.namespaced,
    get: once((namespace: string, name: string) =>
      ifAllowed(
        `get the ${type.kind} ${name}${where(namespace)}`,
        resource.get(namespace, name, { signal: readTimeout() }),
      ),
    ),
    list: once(async (namespace: string): Promise<KubeObject[]> => {
      const items = await ifAllowed(`list ${type.plural}${where(namespace)}`, listAll(host, type, namespace));
      return items.map((item) => ({ apiVersion: apiVersionOf(type), kind: type.kind, ...item }));
    }),
  };
}

function once<A extends string[], T>(read: (...args: A) => Promise<T>): (...args: A) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (...args) => {
    const key = JSON.stringify(args);
    const answer = answers.get(key) ?? read(...args);
    answers.set(key, answer);
    return answer;
  };
}
