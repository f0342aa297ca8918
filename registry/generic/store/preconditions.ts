import type { DeleteOptions } from '../../../apis/meta/options.js';
import { conflict, type StatusError } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';

export function staleVersion(type: ResourceType, name: string): StatusError {
  const why = 'the object has been modified; please apply your changes to the latest version and try again';
  return conflict(type, name, why);
}

export function checkPreconditions(
  type: ResourceType,
  { metadata }: KubeObject,
  wanted: DeleteOptions['preconditions'] = {},
): void {
  for (const [key, title] of [
    ['uid', 'UID'],
    ['resourceVersion', 'ResourceVersion'],
  ] as const) {
    if (wanted[key] !== undefined && wanted[key] !== metadata[key]) {
      const why = `Precondition failed: ${title} in precondition: ${wanted[key]}, ${title} in object meta: ${metadata[key]}`;
      throw conflict(type, metadata.name ?? '', why);
    }
  }
}
