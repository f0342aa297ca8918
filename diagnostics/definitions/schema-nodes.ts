import { ITEMS } from '../../apis/meta/json-path.js';
import type { Schema } from '../../apis/meta/schema.js';
import { branchesOf } from '../../openapi/structure.js';
import { lookUp, orAnything } from '../../openapi/validation/lookup.js';

/** One node of a kind's schema. */
export interface SchemaNode {
  schema: Schema;
  /** Such as `spec.disks[*].name`. */
  field: string;
  /** All that the whole schema says of that field. For a branch, that includes the node that holds it. */
  typing: Schema;
  /** Only a `plain` node has its default applied. The rules of one in an `allOf` run too, and those of no `other`. */
  role: 'plain' | 'allOf' | 'other';
  parent?: SchemaNode;
}

/** Every node, each after those within it. */
export function schemaNodes(schema: Schema): Generator<SchemaNode> {
  return withDescendants({ schema, field: 'spec', typing: schema, role: 'plain' });
}

function* withDescendants(node: SchemaNode): Generator<SchemaNode> {
  for (const child of childrenOf(node)) yield* withDescendants({ ...child, parent: node });
  yield node;
}

function* childrenOf({ schema, field, typing, role }: SchemaNode): Generator<SchemaNode> {
  for (const [key, member] of Object.entries(schema.properties ?? {})) {
    yield { schema: member, field: `${field}.${key}`, typing: orAnything(lookUp(typing, key)), role };
  }
  const { items, additionalProperties: entries } = schema;
  const element = `${field}[*]`;
  if (items) yield { schema: items, field: element, typing: orAnything(lookUp(typing, ITEMS)), role };
  if (typeof entries === 'object') {
    const own = typing.additionalProperties;
    yield { schema: entries, field: element, typing: typeof own === 'object' ? own : entries, role };
  }
  for (const branch of branchesOf(schema)) {
    const alwaysApplies = role !== 'other' && schema.allOf?.includes(branch);
    yield { schema: branch, field, typing, role: alwaysApplies ? 'allOf' : 'other' };
  }
  const patterns = Object.values(schema['patternProperties'] ?? {}) as unknown[];
  const others = [schema['contains'], schema['propertyNames'], schema['prefixItems'], patterns].flat() as Schema[];
  for (const other of others.filter(Boolean)) yield { schema: other, field: element, typing: other, role: 'other' };
}
