import { stringify, objectAt, type JsonObject } from '../apis/meta/json.js';
import { DNS_1035_LABEL } from '../apis/meta/names.js';
import type { Schema } from '../apis/meta/schema.js';
import { apiVersionOf } from '../apis/meta/types.js';
import { parseSchema } from '../openapi/parse.js';
import { toJsonSchema } from '../openapi/publish/json-schema.js';
import { metaModels, metaName, reference, TYPE_META } from '../openapi/publish/meta-models.js';
import { portablePattern } from '../openapi/publish/portable-pattern.js';
import type { Definition } from '../registry/apps/definitions/definition.js';
import { applicationInfo, applicationSchema } from '../registry/apps/info.js';
import { maxNameLength } from '../registry/apps/names.js';
import { objectPath } from '../registry/apps/platform-defaults/fields.js';
import { STATUS_SCHEMA } from '../registry/apps/status/schema.js';

export interface ManifestSchemaOptions {
  /** Refuses the unknown keys that the server warns of. */
  strict?: boolean;
  /** Dotted paths of the spec that the platform fills beside the definition's rules: those of application-defaults.yaml. */
  platformPaths?: readonly string[];
}

/**
 * The JSON Schema of a whole manifest of one kind, for kubeconform and editors. It accepts every manifest that the
 * server would create without a Warning, and so leaves some faults, such as a broken CEL rule, for the server to find.
 */
export function manifestSchema(definition: Definition, options: ManifestSchemaOptions = {}): JsonObject {
  const { kind, schema, defaultRules, kindRules } = definition;
  const { strict, platformPaths = [] } = options;
  const apiVersion = apiVersionOf(applicationInfo(definition));
  const application = applicationSchema(kind, { description: "The values of the application's chart.", ...schema });
  const properties = { ...TYPE_META, metadata: metadataSchema(), ...application.properties };
  const converted = toJsonSchema(
    { ...application, properties: { ...properties, status: descriptionsOf(STATUS_SCHEMA) } },
    {
      strict,
      filled: [...defaultRules.map(({ name }) => name), ...platformPaths].map(objectPath),
      known: kindRules.platformDefaults?.reads.map((path) => ['spec', ...path]),
    },
  );

  const members = objectAt(converted, 'properties');
  const spec = objectAt(members, 'spec');
  // The server checks a spec that is absent or null as an empty one.
  const needsSpec = spec.required !== undefined;
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: kind,
    ...converted,
    type: 'object',
    required: ['apiVersion', 'kind', 'metadata', ...(needsSpec ? ['spec'] : [])],
    properties: {
      ...members,
      apiVersion: { ...TYPE_META.apiVersion, enum: [apiVersion] },
      kind: { ...TYPE_META.kind, enum: [kind] },
      metadata: { ...objectAt(members, 'metadata'), type: 'object', ...nameKeywords(definition) },
      spec: { ...spec, type: needsSpec ? 'object' : ['object', 'null'] },
    },
  };
}

/** The published model of ObjectMeta, without what it says and the server does not check. */
function metadataSchema(): Schema {
  const document = { ...reference('v2', metaName('ObjectMeta')), definitions: metaModels('v2') };
  const metadata = parseSchema(stringify(document));
  const { finalizers, managedFields = {} } = metadata.properties ?? {};
  const unchecked = {
    finalizers: { ...finalizers, 'x-kubernetes-list-type': undefined },
    managedFields: descriptionsOf(managedFields),
  };
  return { ...metadata, properties: { ...metadata.properties, ...unchecked } };
}

/** A schema that explains the same fields, and accepts anything. */
function descriptionsOf({ description, properties = {}, items }: Schema): Schema {
  return {
    description,
    properties: Object.fromEntries(Object.entries(properties).map(([key, member]) => [key, descriptionsOf(member)])),
    items: items && descriptionsOf(items),
    'x-kubernetes-preserve-unknown-fields': true,
  };
}

/** Asks for a valid name, unless the server is to generate one. */
function nameKeywords(definition: Definition): JsonObject {
  const { nameRule, kindRules } = definition;
  const { minLength, pattern } = nameRule instanceof Error ? {} : (nameRule ?? {});
  const sources = [kindRules.namePattern?.source, pattern && portablePattern(pattern.source)];
  const narrower = sources.flatMap((source) => (source ? [{ pattern: source }] : []));
  const name = {
    type: 'string',
    pattern: DNS_1035_LABEL.source,
    maxLength: Math.max(0, maxNameLength(definition)),
    ...(minLength !== undefined && { minLength }),
    ...(narrower.length > 0 && { allOf: narrower }),
  };
  const generated = { generateName: { type: 'string', minLength: 1 }, name: { maxLength: 0 } };
  return {
    if: { required: ['generateName'], properties: generated },
    else: { required: ['name'], properties: { name } },
  };
}
