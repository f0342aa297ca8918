import { FieldManager } from '../../../../registry/generic/fieldmanager/field-manager.js';
import { SPEC_SCHEMA } from './sequences.js';

export const API_VERSION = 'example.com/v1';

export function managerFor(spec: object = SPEC_SCHEMA) {
  const schema = { type: 'object', properties: { spec } };
  return new FieldManager(
    { group: 'example.com', version: 'v1', kind: 'Gadget', plural: 'gadgets', schema } as any,
    'cozystack-api',
  );
}

export function gadget(spec: unknown, metadata: object = {}): any {
  return { apiVersion: API_VERSION, kind: 'Gadget', metadata: { name: 'a', ...metadata }, spec };
}

export function entry(manager: string, fieldsV1: any, more: object = {}) {
  return { manager, operation: 'Update', apiVersion: API_VERSION, fieldsType: 'FieldsV1', fieldsV1, ...more };
}

/** The paths that each manager owns, such as `spec.replicas`. */
export function ownedPaths(object: any): Record<string, string[]> {
  const paths = (node: any, prefix: string[]): string[] =>
    Object.entries<any>(node).flatMap(([element, child]) => {
      if (element === '.') return [prefix.join('.')];
      const path = [...prefix, element.replace(/^f:/, '')];
      return Object.keys(child).length > 0 ? paths(child, path) : [path.join('.')];
    });
  const entries: any[] = object.metadata.managedFields ?? [];
  return Object.fromEntries(entries.map(({ manager, fieldsV1 }) => [manager, paths(fieldsV1, [])]));
}
