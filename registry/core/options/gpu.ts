import { getPath, isObject } from '../../../apis/meta/json.js';
import { Quantity } from '../../../apis/meta/quantity.js';
import type { KubeObject } from '../../../apis/meta/types.js';

/** The resource names of the host devices that KubeVirt lets virtual machines have. */
export function permittedDevices(kubevirt: KubeObject | undefined): string[] {
  return ['pciHostDevices', 'mediatedDevices'].flatMap((list) => {
    const devices = getPath(kubevirt, ['spec', 'configuration', 'permittedHostDevices', list]);
    return (Array.isArray(devices) ? devices : []).flatMap((device) =>
      isObject(device) && typeof device['resourceName'] === 'string' ? device['resourceName'] : [],
    );
  });
}

/** How many of a device the nodes have, in use or not, and which nodes those are. */
export function describeDevice(resourceName: string, nodes: readonly KubeObject[]): string {
  const holders = nodes
    .map((node) => ({ name: node.metadata.name ?? '', count: allocatable(node, resourceName) }))
    .filter(({ count }) => count > 0n);
  if (!holders.length) return 'not currently available on any node';
  const total = holders.reduce((sum, { count }) => sum + count, 0n);
  const names = holders.map(({ name }) => name).sort();
  return `${total} available on ${names.join(', ')}`;
}

function allocatable(node: KubeObject, resourceName: string): bigint {
  const amount = getPath(node, ['status', 'allocatable', resourceName]);
  return typeof amount === 'string' ? Quantity.parse(amount).toBigInt() : 0n;
}
