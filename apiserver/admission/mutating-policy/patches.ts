import {
  CelError,
  CelList,
  CelStruct,
  fromCel,
  JSON_PATCH_TYPE,
  OBJECT_TYPE,
  typeName,
  type CelValue,
} from '../../../apis/cel/environment.js';
import { getPath, isObject, type JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import { StatusError } from '../../../apis/meta/status.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { applyJsonPatch, parseJsonPatch, TestFailed } from '../../../apis/patch/json-patch.js';
import { fieldsNamedBy } from '../../../apis/patch/named-fields.js';
import type { Patched } from '../generic/mutation.js';
import type { Mutation } from '../policy/compile.js';
import { mergeApplyConfiguration } from './apply-configuration.js';

/** The object after one mutation, whose expression gave `result`. Throws a `CelError` if that cannot be applied. */
export function applyMutation({ type }: Mutation, result: CelValue, object: KubeObject, schema: Schema): Patched {
  try {
    return type === 'jsonPatch' ? jsonPatch(result, object) : applyConfiguration(result, object, schema);
  } catch (error) {
    // A policy uses `test` to make its patch conditional.
    if (error instanceof TestFailed) return { json: object };
    throw error instanceof StatusError ? new CelError(`error applying patch: ${error.message}`) : error;
  }
}

function jsonPatch(result: CelValue, object: KubeObject): Patched {
  if (!(result instanceof CelList) || !result.toArray().every((item) => typeName(item) === JSON_PATCH_TYPE)) {
    throw new CelError(`type mismatch: the expression must give a list of ${JSON_PATCH_TYPE}`);
  }
  // An operation without a `path` is on the whole object.
  const operations = (fromCel(result) as JsonObject[]).map((operation) => ({ path: '', ...operation }));
  const patch = parseJsonPatch(operations);
  const json = applyJsonPatch(object, patch);
  // An object as a value is often a copy of what the policy has read, with every default in it.
  const leaves = patch.filter(({ op, path }) => (op === 'add' || op === 'replace') && !isObject(getPath(json, path)));
  return { json, named: fieldsNamedBy(leaves, json) };
}

function applyConfiguration(result: CelValue, object: KubeObject, schema: Schema): Patched {
  if (!(result instanceof CelStruct)) {
    throw new CelError(`type mismatch: the expression must give an ${OBJECT_TYPE}, not ${typeName(result)}`);
  }
  const named = fromCel(result, OBJECT_TYPE) as JsonObject;
  return { json: mergeApplyConfiguration(object, named, schema), named };
}
