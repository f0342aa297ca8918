import type { FieldError } from '../../apis/meta/field-errors.js';
import { getOwn, isObject, jsonEqual, type Json } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import { typesOf } from '../structure.js';
import { jsonTypeName } from './errors.js';

/** A branch of an `anyOf` or a `oneOf`, and what it finds wrong with a value. */
export interface FailedBranch {
  schema: Schema;
  errors: FieldError[];
}

/** The branch that the author of a value most likely meant. Of equally close ones, it is the first. */
export function closestBranch(branches: readonly FailedBranch[], value: Json): FailedBranch | undefined {
  const ranked = branches.map((branch) => ({ branch, ...closeness(branch.schema, value) }));
  ranked.sort(
    (a, b) =>
      Number(b.hasType) - Number(a.hasType) ||
      b.selectors - a.selectors ||
      b.described - a.described ||
      a.branch.errors.length - b.branch.errors.length,
  );
  return ranked[0]?.branch;
}

interface Closeness {
  /** Whether the branch admits the value's type. */
  hasType: boolean;
  /** How many fields have a value that selects the branch, as `type: s3` does. */
  selectors: number;
  /** How many of the value's fields the branch has a schema for. */
  described: number;
}

function closeness(branch: Schema, value: Json): Closeness {
  const type = jsonTypeName(value);
  const hasType = typesOf(branch)?.some((one) => one === type || (one === 'number' && type === 'integer')) ?? true;
  const fields = Object.entries(branch.properties ?? {}).flatMap(([key, schema]) => {
    const member = isObject(value) ? getOwn(value, key) : undefined;
    return member === undefined ? [] : [{ schema, member }];
  });
  const selectors = fields.filter(({ schema, member }) => selects(schema, member)).length;
  return { hasType, selectors, described: fields.length };
}

function selects(schema: Schema, value: Json): boolean {
  if (schema.enum) return schema.enum.some((choice) => jsonEqual(choice, value));
  return schema.not?.enum !== undefined && !selects(schema.not, value);
}
