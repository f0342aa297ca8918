import { STATUS_SUBRESOURCE, type ResourceInfo, type SubresourceInfo, type Verb } from '../../apis/meta/types.js';
import { metaName } from './meta-models.js';
import { JSON_PATCH_MODEL } from './patch-models.js';

export interface Parameter {
  name: string;
  in: 'path' | 'query';
  type: 'string' | 'integer' | 'boolean';
  description: string;
}

interface Body {
  model: string;
  mediaTypes: string[];
  required: boolean;
  /** Takes the place of `model` in v3, which can give each media type its own. */
  modelsByType?: Record<string, string>;
}

/** An operation, independent of the version of OpenAPI. Models are given by name. */
export interface Operation {
  path: string;
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  id: string;
  /** The `x-kubernetes-action`, where that is not the method. */
  action?: string;
  /** It takes and gives this subresource's kind, and not the resource's. */
  subresource?: SubresourceInfo;
  description: string;
  parameters: Parameter[];
  body?: Body;
  produces: string[];
  responses: { code: number; model: string }[];
}

export interface ModelNames {
  object: string;
  list: string;
  subresource(info: SubresourceInfo): string;
  /** The name of the model of a merge patch, given that of the object. */
  patch(model: string): string;
}

export const OBJECT_TYPES = ['application/json', 'application/yaml'];

function patchBody(partialModel: string): Body {
  // kubectl would send a strategic merge patch if it were listed, and work it out from merge keys that specs lack.
  const modelsByType = {
    'application/json-patch+json': JSON_PATCH_MODEL,
    'application/merge-patch+json': partialModel,
    'application/apply-patch+yaml': partialModel,
  };
  return { model: metaName('Patch'), mediaTypes: Object.keys(modelsByType), required: true, modelsByType };
}

function query(name: string, type: Parameter['type'], description: string): Parameter {
  return { name, in: 'query', type, description };
}

const NAME: Parameter = { name: 'name', in: 'path', type: 'string', description: 'The name of the object.' };
const NAMESPACE: Parameter = { name: 'namespace', in: 'path', type: 'string', description: 'The namespace.' };
const DRY_RUN = query('dryRun', 'string', 'With All, nothing is stored.');
const FORCE = query('force', 'boolean', 'Lets an apply take fields from other managers.');
const WRITE = [
  DRY_RUN,
  query('fieldManager', 'string', 'Who makes the change.'),
  query('fieldValidation', 'string', 'Ignore, Warn or Strict, for unknown and repeated fields.'),
];
const DELETE = [
  DRY_RUN,
  query('gracePeriodSeconds', 'integer', 'The time to shut down.'),
  query('orphanDependents', 'boolean', 'The older form of the Orphan policy.'),
  query('propagationPolicy', 'string', 'Orphan, Background or Foreground.'),
];
const SELECT = [
  query('labelSelector', 'string', 'Only objects with these labels.'),
  query('fieldSelector', 'string', 'Only objects with this name or namespace.'),
  query('limit', 'integer', 'The most items on a page.'),
  query('continue', 'string', 'The token from the page before.'),
  query('resourceVersion', 'string', 'The version to read or to start from.'),
  query('resourceVersionMatch', 'string', 'Exact or NotOlderThan.'),
  query('timeoutSeconds', 'integer', 'The longest that the request may take.'),
];
const WATCH = [
  query('watch', 'boolean', 'Streams changes instead of listing.'),
  query('allowWatchBookmarks', 'boolean', 'Asks for BOOKMARK events.'),
  query('sendInitialEvents', 'boolean', 'Starts a watch with the current objects.'),
];

/** What can be done with a resource, by its verbs and its scope. */
export function operationsOf(resource: ResourceInfo, models: ModelNames): Operation[] {
  const { group, version, kind, plural, namespaced, verbs } = resource;
  const base = `/apis/${group}/${version}`;
  const scope = namespaced ? [NAMESPACE] : [];
  const collection = namespaced ? `${base}/namespaces/{namespace}/${plural}` : `${base}/${plural}`;
  const groupId = `${group}.${version}`.replace(/(?:^|[.-])(.)/g, (_, letter: string) => letter.toUpperCase());
  const id = (verb: string, infix = ''): string => `${verb}${groupId}${infix}${namespaced ? 'Namespaced' : ''}${kind}`;

  const answers = (model: string, ...codes: number[]): Operation['responses'] => codes.map((code) => ({ code, model }));
  const onCollection = { path: collection, produces: OBJECT_TYPES };
  const onOne = { path: `${collection}/{name}`, produces: OBJECT_TYPES, responses: answers(models.object, 200) };
  const body = { model: models.object, mediaTypes: OBJECT_TYPES, required: true };
  const deleteOptions = { model: metaName('DeleteOptions'), mediaTypes: OBJECT_TYPES, required: false };
  const watchable = verbs.includes('watch');
  const listParameters = watchable ? [...SELECT, ...WATCH] : SELECT;

  const byVerb: Record<Exclude<Verb, 'watch'>, Operation> = {
    list: {
      ...onCollection,
      method: 'get',
      id: id('list'),
      action: 'list',
      description: `${watchable ? 'Lists or watches' : 'Lists'} ${plural}.`,
      parameters: [...scope, ...listParameters],
      produces: watchable ? [...OBJECT_TYPES, 'application/json;stream=watch'] : OBJECT_TYPES,
      responses: answers(models.list, 200),
    },
    create: {
      ...onCollection,
      method: 'post',
      id: id('create'),
      description: `Creates one ${kind}.`,
      parameters: [...scope, ...WRITE],
      body,
      responses: answers(models.object, 201),
    },
    deletecollection: {
      ...onCollection,
      method: 'delete',
      id: id('delete', 'Collection'),
      action: 'deletecollection',
      description: `Deletes the ${plural} that match.`,
      parameters: [...scope, ...SELECT, ...DELETE],
      body: deleteOptions,
      responses: answers(models.list, 200),
    },
    get: {
      ...onOne,
      method: 'get',
      id: id('read'),
      description: `Reads one ${kind}.`,
      parameters: [...scope, NAME],
    },
    update: {
      ...onOne,
      method: 'put',
      id: id('replace'),
      description: `Replaces one ${kind}.`,
      parameters: [...scope, NAME, ...WRITE],
      body,
    },
    patch: {
      ...onOne,
      method: 'patch',
      id: id('patch'),
      description: `Patches or applies one ${kind}.`,
      parameters: [...scope, NAME, ...WRITE, FORCE],
      body: patchBody(models.patch(models.object)),
      responses: answers(models.object, 200, 201),
    },
    delete: {
      ...onOne,
      method: 'delete',
      id: id('delete'),
      description: `Deletes one ${kind}.`,
      parameters: [...scope, NAME, ...DELETE],
      body: deleteOptions,
      responses: answers(metaName('Status'), 200),
    },
  };

  const operations = Object.entries(byVerb).flatMap(([verb, one]) => (verbs.includes(verb as Verb) ? [one] : []));
  if (namespaced && verbs.includes('list')) {
    const everywhere = { path: `${base}/${plural}`, id: `list${groupId}${kind}ForAllNamespaces` };
    operations.push({ ...byVerb.list, ...everywhere, parameters: listParameters });
  }
  for (const subresource of resource.subresources ?? []) {
    const { name } = subresource;
    const model = name === STATUS_SUBRESOURCE ? models.object : models.subresource(subresource);
    const suffix = name.charAt(0).toUpperCase() + name.slice(1);
    const onSubresource = { ...onOne, path: `${onOne.path}/${name}`, subresource, responses: answers(model, 200) };
    const bySubresourceVerb: Record<SubresourceInfo['verbs'][number], Operation> = {
      get: {
        ...onSubresource,
        method: 'get',
        id: id('read') + suffix,
        description: `Reads the ${name} of one ${kind}.`,
        parameters: [...scope, NAME],
      },
      create: {
        ...onSubresource,
        method: 'post',
        id: id('create') + suffix,
        description: `Updates one ${kind} through its ${name}.`,
        parameters: [...scope, NAME, ...WRITE],
        body: { ...body, model, required: false },
      },
      update: {
        ...byVerb.update,
        ...onSubresource,
        id: id('replace') + suffix,
        description: `Replaces the ${name} of one ${kind}.`,
        body: { ...body, model },
      },
      patch: {
        ...byVerb.patch,
        ...onSubresource,
        id: id('patch') + suffix,
        description: `Patches the ${name} of one ${kind}.`,
        body: patchBody(models.patch(model)),
      },
    };
    operations.push(...subresource.verbs.map((verb) => bySubresourceVerb[verb]));
  }
  return operations;
}
