import { createHash } from 'node:crypto';
import type * as oas from 'openapi3-ts/oas30';
import { stringify } from '../../apis/meta/json.js';
import type { Schema } from '../../apis/meta/schema.js';
import type { ResourceInfo, SubresourceInfo } from '../../apis/meta/types.js';
import { metaModels, metaName, reference, TYPE_META, type Dialect } from './meta-models.js';
import { OBJECT_TYPES, operationsOf, type ModelNames, type Operation, type Parameter } from './operations.js';
import { mergePatchModel, sharedPatchModels } from './patch-models.js';
import { publishSchema } from './schema.js';

export interface PublishedGroup {
  name: string;
  version: string;
  resources: readonly ResourceInfo[];
}

/** The title of the documents, and the prefix of their model names. */
export interface DocumentNames {
  title: string;
  /** A model is named `<prefix>.<first label of its group>.<version>.<kind>`. */
  modelPrefix: string;
}

type PathItems<T> = Record<string, Record<string, T>>;
type ErrorResponse = 'Unauthorized' | 'Invalid' | 'Failure';
type Models = Record<string, oas.SchemaObject>;

interface SwaggerDocument {
  swagger: '2.0';
  info: oas.InfoObject;
  paths: PathItems<object>;
  definitions: Models;
}

const GVK = 'x-kubernetes-group-version-kind';
/** A name that needs no escaping in a path or a reference. */
const PLAIN_NAME = /^[A-Za-z][A-Za-z0-9-]{0,62}$/;

/** The one v2 document, of all groups. Equal groups give equal bytes, in whatever order they come. */
export function buildV2(groups: readonly PublishedGroup[], names: DocumentNames): SwaggerDocument {
  const { info, paths, models } = buildDocument(groups, names, 'v2', renderV2);
  return { swagger: '2.0', info, paths, definitions: models };
}

/** The v3 document of one group version. */
export function buildV3(group: PublishedGroup, names: DocumentNames): oas.OpenAPIObject {
  const { info, paths, models } = buildDocument([group], names, 'v3', renderV3);
  return { openapi: '3.0.0', info, paths, components: { schemas: models, responses: errorResponses() } };
}

function buildDocument<T extends object>(
  groups: readonly PublishedGroup[],
  { title, modelPrefix }: DocumentNames,
  dialect: Dialect,
  renderOperation: (operation: Operation) => T,
): { info: oas.InfoObject; paths: PathItems<T>; models: Models } {
  const resources = publishable(groups, modelPrefix);
  const models = { ...metaModels(dialect), ...(dialect === 'v3' && sharedPatchModels()) };
  const paths: PathItems<T> = {};
  const kinds = new Set(resources.keys());
  for (const [modelName, resource] of resources) {
    const names = {
      ...addModels(models, modelName, resource, dialect, kinds),
      subresource: (info: SubresourceInfo) =>
        addSubresourceModel(models, modelPrefix, info, dialect, kinds, resource.group),
      patch: (model: string) => companionName(model, 'Patch', kinds),
    };
    for (const operation of operationsOf(resource, names)) {
      if (dialect === 'v3' && operation.method === 'patch') {
        const patched = operation.subresource ? names.subresource(operation.subresource) : names.object;
        models[names.patch(patched)] ??= mergePatchModel(models[patched]);
      }
      const { group, version, kind } = operation.subresource ?? resource;
      (paths[operation.path] ??= {})[operation.method] = {
        operationId: operation.id,
        description: operation.description,
        ...renderOperation(operation),
        'x-kubernetes-action': operation.action ?? operation.method,
        [GVK]: { group, version, kind },
      };
    }
  }
  const hash = createHash('sha256').update(stringify([paths, models]));
  return { info: { title, version: `0.1-${hash.digest('hex').slice(0, 16)}` }, paths, models };
}

function modelNameOf(prefix: string, { group, version, kind }: ResourceInfo | SubresourceInfo): string {
  return `${prefix}.${group.split('.')[0]}.${version}.${kind}`;
}

/** One resource for each model name, in the order of those names. */
function publishable(groups: readonly PublishedGroup[], prefix: string): Map<string, ResourceInfo> {
  const resources = groups
    .flatMap((group) => group.resources)
    .filter(({ kind, plural }) => PLAIN_NAME.test(kind) && PLAIN_NAME.test(plural));
  const byName = new Map(resources.map((resource) => [modelNameOf(prefix, resource), resource]));
  return new Map([...byName].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The name of a model that goes with another, such as its List. `kinds` has every resource's, which it must avoid. */
function companionName(model: string, suffix: string, kinds: ReadonlySet<string>): string {
  return kinds.has(model + suffix) ? `${model}_${suffix}` : model + suffix;
}

/** Adds the models of a resource, of its status and of its list. */
function addModels(
  models: Models,
  object: string,
  resource: ResourceInfo,
  dialect: Dialect,
  kinds: ReadonlySet<string>,
): Pick<ModelNames, 'object' | 'list'> {
  const { group, version, kind } = resource;
  const companion = (suffix: string): string => companionName(object, suffix, kinds);
  const list = companion('List');

  const { description, required, properties } = objectModel(resource.publishedSchema ?? resource.schema, dialect);
  const status = properties.status as oas.SchemaObject | undefined;
  if (status) {
    models[companion('Status')] = status;
    properties.status = reference(dialect, companion('Status'), status.description);
  }
  const selectable = resource.selectableFields && {
    'x-kubernetes-selectable-fields': resource.selectableFields.map((fieldPath) => ({ fieldPath })),
  };
  models[object] = {
    type: 'object',
    description,
    required,
    properties,
    [GVK]: [{ group, version, kind }],
    ...selectable,
  };

  models[list] = {
    type: 'object',
    description: `A list of ${kind} objects.`,
    required: ['items'],
    properties: {
      ...TYPE_META,
      metadata: reference(dialect, metaName('ListMeta'), 'The version of the list, and how it goes on.'),
      items: { type: 'array', description: 'The objects.', items: reference(dialect, object) },
    },
    ...(!kinds.has(`${object}List`) && { [GVK]: [{ group, version, kind: `${kind}List` }] }),
    ...selectable,
  };
  return { object, list };
}

/**
 * Every resource shares the one model. If a kind has its name, the kind keeps that.
 * A kind of another group, such as Scale, is not claimed: the host's own model has it, and clients expect only one.
 */
function addSubresourceModel(
  models: Models,
  prefix: string,
  info: SubresourceInfo,
  dialect: Dialect,
  kinds: ReadonlySet<string>,
  ownGroup: string,
): string {
  const { group, version, kind, schema } = info;
  const wanted = modelNameOf(prefix, info);
  const name = kinds.has(wanted) ? `${wanted}_${info.name}` : wanted;
  models[name] ??= {
    ...objectModel(schema, dialect),
    ...(name === wanted && group === ownGroup && { [GVK]: [{ group, version, kind }] }),
  };
  return name;
}

function objectModel(
  schema: Schema,
  dialect: Dialect,
): oas.SchemaObject & Required<Pick<oas.SchemaObject, 'properties'>> {
  const root = { ...schema, type: 'object', nullable: false, 'x-kubernetes-preserve-unknown-fields': false };
  const { description, required, properties } = publishSchema(root, dialect);
  const metadata = reference(dialect, metaName('ObjectMeta'), 'The name, labels and other metadata of the object.');
  return { type: 'object', description, required, properties: { ...properties, ...TYPE_META, metadata } };
}

function commonParameter(parameter: Parameter): oas.ParameterObject {
  const { name, in: location, description } = parameter;
  return { name, in: location, description, ...(location === 'path' && { required: true }) };
}

function renderResponses({ responses }: Operation, render: (model: string) => object): oas.ResponsesObject {
  const rendered: oas.ResponsesObject = { 401: { description: 'Unauthorized' } };
  for (const { code, model } of responses)
    rendered[code] = { description: code === 201 ? 'Created' : 'OK', ...render(model) };
  return rendered;
}

function renderV2(operation: Operation): object {
  const { body, produces } = operation;
  const parameters: object[] = operation.parameters.map((one) => ({ ...commonParameter(one), type: one.type }));
  if (body) parameters.push({ name: 'body', in: 'body', required: body.required, schema: reference('v2', body.model) });
  const responses = renderResponses(operation, (model) => ({ schema: reference('v2', model) }));
  return { consumes: body?.mediaTypes, produces, schemes: ['https'], parameters, responses };
}

function renderV3(operation: Operation): oas.OperationObject {
  const { method, body, produces } = operation;
  const to = (name: ErrorResponse): oas.ReferenceObject => ({ $ref: `#/components/responses/${name}` });
  return {
    parameters: operation.parameters.map((one) => ({ ...commonParameter(one), schema: { type: one.type } })),
    requestBody: body && {
      required: body.required,
      content: contentOf(body.mediaTypes, (type) => body.modelsByType?.[type] ?? body.model),
    },
    responses: {
      ...renderResponses(operation, (model) => ({ content: contentOf(produces, () => model) })),
      401: to('Unauthorized'),
      ...(method !== 'get' && { 422: to('Invalid') }),
      default: to('Failure'),
    },
  };
}

function contentOf(mediaTypes: string[], modelOf: (mediaType: string) => string): oas.ContentObject {
  return Object.fromEntries(mediaTypes.map((type) => [type, { schema: reference('v3', modelOf(type)) }]));
}

/** The error answers, which all operations of a v3 document share. */
function errorResponses(): Record<ErrorResponse, oas.ResponseObject> {
  const content = contentOf(OBJECT_TYPES, () => metaName('Status'));
  return {
    Unauthorized: { description: 'The credentials are missing or not valid.', content },
    Invalid: { description: 'The request was refused as invalid. details.causes names each bad field.', content },
    Failure: { description: 'Any other failure. Its reason is for programs, and its message for people.', content },
  };
}
