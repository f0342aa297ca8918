import type { Schema } from '../apis/meta/schema.js';
import { compilePattern } from './pattern.js';

/** Whether a node is an object or an array. Without a `type`, its other keywords decide. */
export function containerOf(schema: Schema): 'object' | 'array' | undefined {
  if (schema.type !== undefined) return schema.type === 'object' || schema.type === 'array' ? schema.type : undefined;
  if (schema.properties || typeof schema.additionalProperties === 'object') return 'object';
  return schema.items ? 'array' : undefined;
}

/** The types that a node admits, or `undefined` for any. */
export function typesOf(schema: Schema): string[] | undefined {
  if (schema['x-kubernetes-int-or-string']) return ['integer', 'string'];
  return schema.type === undefined ? typeChoices(schema) : [schema.type];
}

/** The types in an `anyOf` whose branches each have only a `type`. */
export function typeChoices({ anyOf }: Schema): string[] | undefined {
  const types = anyOf?.flatMap((branch) => (branch.type && Object.keys(branch).length === 1 ? [branch.type] : []));
  return types?.length && types.length === anyOf?.length ? types : undefined;
}

/** The subschemas that apply to the same value as their parent: `allOf`, `anyOf`, `not` and the like. */
export function branchesOf(schema: Schema): Schema[] {
  const single = [schema.not, schema.if, schema.then, schema.else] as (Schema | undefined)[];
  const branches = [...(schema.allOf ?? []), ...(schema.anyOf ?? []), ...(schema.oneOf ?? []), ...single];
  return branches.filter((branch) => branch !== undefined);
}

/** Whether the key is one that every `x-kubernetes-embedded-resource` has, declared or not. */
export function isResourceField(schema: Schema, key: string): boolean {
  return schema['x-kubernetes-embedded-resource'] === true && ['apiVersion', 'kind', 'metadata'].includes(key);
}

/** The schemas that `patternProperties` has for a key. */
export function patternSchemas(schema: Schema, key: string): Schema[] {
  if (!schema.patternProperties) return [];
  return Object.entries(schema.patternProperties as Record<string, Schema>)
    .filter(([source]) => compilePattern(source).test(key))
    .map(([, member]) => member);
}
