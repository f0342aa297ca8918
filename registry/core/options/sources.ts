import { DEFINITIONS } from '../../../apis/cozystack/types.js';
import { HELM_RELEASES } from '../../../apis/helm/types.js';
import { CONFIG_MAPS } from '../../../apis/meta/builtin-types.js';
import { getPath, objectAt } from '../../../apis/meta/json.js';
import { resourceType, type KubeObject, type ResourceType } from '../../../apis/meta/types.js';
import { isFailing } from './data-volumes.js';
import { describeDevice, permittedDevices } from './gpu.js';
import { INVENTORY_PREFIX, inventoryOf } from './vm-import.js';

export type OptionItem = { value: string; label?: string; description?: string; default?: boolean };

/** One list that a source needs. A namespaced type is listed in `namespace`, or else in that of the request. */
export interface Listing {
  type: ResourceType;
  namespace?: string;
  metadataOnly?: boolean;
  /** Only the object of this name is read, by a get. */
  name?: string;
  /** The option is offered without it too, so a read that fails or is slow gives no objects. */
  dispensable?: boolean;
  /** The first release of Cozystack that lets its server read the type, if that is not every one. */
  since?: '1.7';
}

/** Keeps what `select` makes of each object, and not the objects, which together may be large. */
export type Lister = <T>(listing: Listing, select: (object: KubeObject) => T[]) => Promise<T[]>;

/** What fills one dropdown. */
export interface OptionSource {
  name: string;
  /** Everything that `items` may list. The table of permissions and `doctor` are derived from it. */
  listings: readonly Listing[];
  /** In any order. If several items have the same value, the first is kept. */
  items(list: Lister): Promise<OptionItem[]>;
}

/** Fills one dropdown for each value of another field. Its options are named `<name>.<argument>`, and never listed. */
export interface OptionFamily {
  name: string;
  /** `items` gets one object of this type. */
  listing: Listing;
  /** In any order. They are shown in that of their labels. */
  items(list: Lister, argument: string): Promise<OptionItem[]>;
}

export const VM_DISKS = resourceType('apps.cozystack.io/v1alpha1', 'VMDisk', 'vmdisks', 'namespaced');

const BACKUPS = 'backups.cozystack.io/v1alpha1';
const INSTANCE_TYPES = 'instancetype.kubevirt.io/v1beta1';
const IMAGE_PREFIX = 'vm-default-images-';

const IMAGES: Listing = {
  type: resourceType('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims', 'namespaced'),
  namespace: 'cozy-public',
  metadataOnly: true,
};
const DATA_VOLUMES: Listing = {
  type: resourceType('cdi.kubevirt.io/v1beta1', 'DataVolume', 'datavolumes', 'namespaced'),
  namespace: 'cozy-public',
  dispensable: true,
  since: '1.7',
};
const IMPORT_SOURCES: Listing = {
  type: resourceType('forklift.cozystack.io/v1alpha1', 'VMImportSource', 'vmimportsources', 'namespaced'),
  metadataOnly: true,
  since: '1.7',
};
const INVENTORIES: Listing = { type: CONFIG_MAPS, since: '1.7' };
const KUBEVIRTS: Listing = {
  type: resourceType('kubevirt.io/v1', 'KubeVirt', 'kubevirts', 'namespaced'),
  namespace: 'cozy-kubevirt',
};
const NODES: Listing = { type: resourceType('v1', 'Node', 'nodes', 'cluster') };
const STORAGE_CLASSES: Listing = {
  type: resourceType('storage.k8s.io/v1', 'StorageClass', 'storageclasses', 'cluster'),
  metadataOnly: true,
};

/** Sorted by name. */
export const OPTION_SOURCES: readonly OptionSource[] = [
  each('appkind', { type: DEFINITIONS }, (definition) => [
    { value: textAt(definition, ['spec', 'application', 'kind']) },
  ]),
  names('backup', resourceType(BACKUPS, 'Backup', 'backups', 'namespaced')),
  names('backupclass', resourceType(BACKUPS, 'BackupClass', 'backupclasses', 'cluster')),
  {
    name: 'gpu',
    listings: [KUBEVIRTS, NODES],
    async items(list) {
      const devices = permittedDevices((await list(KUBEVIRTS, (kubevirt) => [kubevirt]))[0]);
      const nodes = devices.length ? await list(NODES, (node) => [node]) : [];
      return devices.map((value) => ({ value, description: describeDevice(value, nodes) }));
    },
  },
  {
    name: 'image',
    listings: [IMAGES, DATA_VOLUMES],
    async items(list) {
      const [claims, failing] = await Promise.all([
        list(IMAGES, ({ metadata: { name = '' } }) => (name.startsWith(IMAGE_PREFIX) ? [name] : [])),
        list(DATA_VOLUMES, (volume) => (isFailing(volume) ? [volume.metadata.name] : [])),
      ]);
      return claims
        .filter((name) => !failing.includes(name))
        .map((name) => ({ value: name.slice(IMAGE_PREFIX.length) }));
    },
  },
  names(
    'instanceprofile',
    resourceType(INSTANCE_TYPES, 'VirtualMachineClusterPreference', 'virtualmachineclusterpreferences', 'cluster'),
  ),
  names(
    'instancetype',
    resourceType(INSTANCE_TYPES, 'VirtualMachineClusterInstancetype', 'virtualmachineclusterinstancetypes', 'cluster'),
  ),
  names(
    'network',
    resourceType('k8s.cni.cncf.io/v1', 'NetworkAttachmentDefinition', 'network-attachment-definitions', 'namespaced'),
  ),
  names('plan', resourceType(BACKUPS, 'Plan', 'plans', 'namespaced')),
  each('storageclass', STORAGE_CLASSES, ({ metadata: { name: value = '', annotations } }) => {
    const isDefault = annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true';
    return [isDefault ? { value, label: `${value} (default)`, default: true } : { value }];
  }),
  each('storagepool', { type: HELM_RELEASES }, (release) => {
    const volume = getPath(release, ['spec', 'values', 'volume']);
    const places = [volume, ...Object.values(objectAt(volume, 'zones'))];
    return places.flatMap((place) => Object.keys(objectAt(place, 'pools')).map((value) => ({ value })));
  }),
  each('vmdisk', { type: VM_DISKS }, (disk) => {
    const [value, size] = [disk.metadata.name ?? '', textAt(disk, ['spec', 'storage'])];
    return [{ value, label: size ? `${value} (${size})` : undefined }];
  }),
  each('vmimportsource', IMPORT_SOURCES, byName),
];

export const OPTION_FAMILIES: readonly OptionFamily[] = [
  {
    name: 'vmimportvm',
    listing: INVENTORIES,
    items: (list, source) =>
      list({ ...INVENTORIES, name: INVENTORY_PREFIX + source }, (configMap) =>
        inventoryOf(configMap).map(({ id, name, path }) => ({
          value: id ?? '',
          label: name ? `${name} (${id})` : undefined,
          description: path || undefined,
        })),
      ),
  },
];

function each(name: string, listing: Listing, itemsOf: (object: KubeObject) => OptionItem[]): OptionSource {
  return { name, listings: [listing], items: (list) => list(listing, itemsOf) };
}

function names(name: string, type: ResourceType): OptionSource {
  return each(name, { type, metadataOnly: true }, byName);
}

function byName({ metadata }: KubeObject): OptionItem[] {
  return [{ value: metadata.name ?? '' }];
}

function textAt(object: KubeObject, path: string[]): string {
  const value = getPath(object, path);
  return typeof value === 'string' ? value : '';
}
