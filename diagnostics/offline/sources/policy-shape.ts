import { describeFieldError } from '../../../apis/meta/field-errors.js';
import { objectAt, type JsonObject } from '../../../apis/meta/json.js';
import type { Schema } from '../../../apis/meta/schema.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { decodeTyped } from '../../../openapi/validation/decode-typed.js';
import { SchemaValidator } from '../../../openapi/validation/validate.js';

// kube-apiserver checks a policy before the server sees it. One from a file has passed no such check, and a misspelt
// field would make it match nothing, so that every manifest passed.

const text: Schema = { type: 'string' };
const listOf = (items: Schema): Schema => ({ type: 'array', items });
const oneOf = (...choices: string[]): Schema => ({ type: 'string', enum: choices });
const struct = (properties: Record<string, Schema>, ...required: string[]): Schema => ({
  type: 'object',
  properties,
  required,
});

const texts = listOf(text);
const selector = struct({
  matchLabels: { type: 'object', additionalProperties: text },
  matchExpressions: listOf(struct({ key: text, operator: text, values: texts }, 'key', 'operator')),
});
const operations = listOf(oneOf('*', 'CREATE', 'UPDATE', 'DELETE', 'CONNECT'));
const rules = listOf(
  struct(
    { operations, apiGroups: texts, apiVersions: texts, resources: texts, resourceNames: texts, scope: text },
    ...['operations', 'apiGroups', 'apiVersions', 'resources'],
  ),
);
const matching = {
  resourceRules: rules,
  excludeResourceRules: rules,
  namespaceSelector: selector,
  objectSelector: selector,
  matchPolicy: text,
};
const namedExpressions = listOf(struct({ name: text, expression: text }, 'name', 'expression'));
const patch = struct({ expression: text }, 'expression');
const policy = {
  matchConstraints: struct(matching, 'resourceRules'),
  matchConditions: namedExpressions,
  variables: namedExpressions,
  paramKind: struct({ apiVersion: text, kind: text }, 'apiVersion', 'kind'),
  failurePolicy: oneOf('Fail', 'Ignore'),
};
const binding = {
  policyName: text,
  matchResources: struct(matching),
  paramRef: struct({ name: text, namespace: text, selector, parameterNotFoundAction: oneOf('Allow', 'Deny') }),
};

const SPECS: Record<string, Schema> = {
  ValidatingAdmissionPolicy: struct(
    {
      ...policy,
      validations: listOf(
        struct({ expression: text, message: text, messageExpression: text, reason: text }, 'expression'),
      ),
      auditAnnotations: listOf(struct({ key: text, valueExpression: text }, 'key', 'valueExpression')),
    },
    'matchConstraints',
  ),
  ValidatingAdmissionPolicyBinding: struct(
    { ...binding, validationActions: listOf(oneOf('Deny', 'Warn', 'Audit')) },
    ...['policyName', 'validationActions'],
  ),
  MutatingAdmissionPolicy: struct(
    {
      ...policy,
      mutations: listOf(
        struct(
          { patchType: oneOf('JSONPatch', 'ApplyConfiguration'), jsonPatch: patch, applyConfiguration: patch },
          'patchType',
        ),
      ),
      reinvocationPolicy: oneOf('Never', 'IfNeeded'),
    },
    ...['matchConstraints', 'mutations'],
  ),
  MutatingAdmissionPolicyBinding: struct(binding, 'policyName'),
};

/** The policy or binding without its nulls. Throws if a field is unknown, missing or of the wrong type. */
export function checkPolicyShape(object: JsonObject): KubeObject {
  const schema = SPECS[object['kind'] as string]!;
  const { value, unknown } = decodeTyped(struct({ spec: schema }), { spec: objectAt(object, 'spec') });
  const problems = [
    ...unknown.map((path) => `unknown field ${JSON.stringify(path)}`),
    ...new SchemaValidator(schema, 'spec').validate(objectAt(value, 'spec')).map(describeFieldError),
  ];
  if (problems.length) throw new Error(problems.join('; '));
  return { metadata: objectAt(object, 'metadata'), ...value };
}
