import { checkDepth } from '../../../apis/codec/json-codec.js';
import { field } from '../../../apis/meta/field-errors.js';
import { getOwn, getPath, isObject, setOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import type { DecodedBody, Patch, WriteOptions } from '../../../apis/meta/options.js';
import { badRequest, conflict, invalid, notFound, type StatusError } from '../../../apis/meta/status.js';
import type { KubeObject, ObjectMeta } from '../../../apis/meta/types.js';
import { applyJsonPatch, parseJsonPatch, type JsonPatchOperation } from '../../../apis/patch/json-patch.js';
import { applyMergePatch, applyStrategicPatch } from '../../../apis/patch/merge-patch.js';
import type { FieldManager } from '../fieldmanager/field-manager.js';
import { shapeOf } from '../fieldmanager/record.js';
import type { RequestContext } from '../resource.js';
import { decodeObject, reportFields } from './decode.js';
import type { Version } from './forms.js';
import { checkPreconditions, staleVersion } from './preconditions.js';
import type { Edit, Strategy } from './strategy.js';

/** Works out what the caller wants of one version of the object. Called again whenever that version turns out old. */
export type Proposer<B extends KubeObject> = (context: RequestContext, live: Version<B> | undefined) => Edit;

const KEPT_IF_LEFT_OUT = ['labels', 'annotations', 'finalizers', 'ownerReferences'] as const;

/** Its patch holds every field in which the manifest differs from the object. */
const CLIENT_SIDE_APPLY = 'kubectl-client-side-apply';
const KUBECTL_REPLACE = 'kubectl-replace';

/** Turns the body of each kind of write into an edit. */
export class Proposals<B extends KubeObject> {
  readonly #strategy: Strategy<B>;
  readonly #fields: FieldManager;

  constructor(strategy: Strategy<B>, fields: FieldManager) {
    this.#strategy = strategy;
    this.#fields = fields;
  }

  create(context: RequestContext, body: DecodedBody, options: WriteOptions): Edit {
    const proposed = this.#decode(context, body, options);
    if (statedVersion(proposed.metadata))
      throw badRequest('resourceVersion should not be set on objects to be created');
    return { proposed };
  }

  replace(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): Proposer<B> {
    const object = this.#decode(context, body, options, name);
    const resourceVersion = statedVersion(object.metadata);
    const intent = { replaced: true, fromFile: options.fieldManager === KUBECTL_REPLACE && !object.metadata.uid };
    return (_, live) => {
      if (!live) throw notFound(this.#strategy.info, name);
      checkPreconditions(this.#strategy.info, live.stored, { uid: object.metadata.uid });
      this.#checkIdentity(object, live);
      if (resourceVersion) return { proposed: object, ...intent };
      // A caller that names no version has not read the object, so what it leaves out is not a removal.
      const keys = this.#strategy.keptIfLeftOut ?? KEPT_IF_LEFT_OUT;
      const kept = keys.map((key) => [key, object.metadata[key] ?? live.stored.metadata[key]]);
      const metadata = { ...object.metadata, ...(Object.fromEntries(kept) as ObjectMeta) };
      return { proposed: { ...object, metadata }, ...intent, restated: true };
    };
  }

  patch(context: RequestContext, name: string, patch: Patch, options: WriteOptions): Proposer<B> {
    if (patch.type === 'apply') return this.#apply(context, name, patch, options);
    const { info } = this.#strategy;
    const run = patcherFor(patch);
    const refuse = (message: string): StatusError => invalid(info, name, [field.invalid('patch', {}, message)]);
    return (attempt, live) => {
      if (!live) throw notFound(info, name);
      const { result, ...intent } = run(live.served);
      checkDepth(result);
      const { object, unknown } = decodeObject(this.#strategy, result, { namespace: attempt.namespace, name }, refuse);
      reportFields(attempt, options.fieldValidation, { unknown, duplicates: patch.duplicates }, refuse);
      this.#checkIdentity(object, live);
      return { proposed: object, ...intent, restated: options.fieldManager === CLIENT_SIDE_APPLY };
    };
  }

  #apply(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): Proposer<B> {
    const sent = this.#decode(context, body, options, name);
    const config = this.#strategy.toApplied?.(sent, context) ?? sent;
    const { uid } = config.metadata;
    return (_, live) => {
      if (live) this.#checkIdentity(config, live);
      else if (uid) {
        const why = `uid mismatch: the provided object specified UID ${uid}, and no existing object was found`;
        throw conflict(this.#strategy.info, name, why);
      }
      const stale = live?.ownedShape !== undefined && live.ownedShape !== shapeOf(live.stored);
      const base = stale ? this.#fields.creditUnowned(live.served, live.stored) : live?.served;
      const proposed = this.#fields.apply({
        live: base,
        config,
        manager: options.fieldManager,
        force: options.force ?? false,
        unowned: live && this.#strategy.unownedPaths?.(live.stored),
        cleared: live?.ownersCleared,
      });
      return { proposed, named: config, applied: true, restated: true };
    };
  }

  #decode(context: RequestContext, body: DecodedBody, options: WriteOptions, name?: string): KubeObject {
    const { kind, version } = this.#strategy.info;
    const { object, unknown } = decodeObject(this.#strategy, body.value, { namespace: context.namespace, name });
    reportFields(context, options.fieldValidation, { unknown, duplicates: body.duplicates }, (message) =>
      badRequest(`${kind} in version "${version}" cannot be handled as a ${kind}: ${message}`),
    );
    return object;
  }

  #checkIdentity({ metadata }: KubeObject, live: Version<B>): void {
    const { info } = this.#strategy;
    const { name = '' } = metadata;
    const current = live.stored.metadata;
    const stated = statedVersion(metadata);
    if (stated && stated !== current.resourceVersion) throw staleVersion(info, name);
    const changed = [
      ...(metadata.uid && metadata.uid !== current.uid ? (['uid'] as const) : []),
      ...(metadata.deletionTimestamp && !current.deletionTimestamp ? (['deletionTimestamp'] as const) : []),
    ];
    const errors = changed.map((key) => field.invalid(`metadata.${key}`, metadata[key], 'field is immutable'));
    if (errors.length) throw invalid(info, name, errors);
  }
}

function statedVersion({ resourceVersion }: ObjectMeta): string | undefined {
  return resourceVersion === '0' ? undefined : resourceVersion;
}

type Patcher = (target: KubeObject) => { result: Json } & Pick<Edit, 'named' | 'removed'>;

function patcherFor({ type, value }: Patch): Patcher {
  if (type === 'json') {
    const operations = parseJsonPatch(value);
    const removed = operations.filter(({ op }) => op === 'remove').map(({ path }) => path);
    return (target) => {
      const result = applyJsonPatch(target, operations);
      return { result, removed, named: namedBy(operations, result) };
    };
  }
  if (!isObject(value)) throw badRequest('a merge patch must be a JSON object');
  const merge = type === 'merge' ? applyMergePatch : applyStrategicPatch;
  return (target) => ({ result: merge(target, value), named: value });
}

/** The part of a JSON patch's result that its operations wrote by name. Items of a list go under their indexes. */
function namedBy(operations: readonly JsonPatchOperation[], result: Json): JsonObject {
  const root: JsonObject = {};
  const ours = new Set<Json>([root]);
  for (const { op, path } of operations) {
    const value = op === 'remove' || op === 'test' ? undefined : path.reduce<Json | undefined>(partAt, result);
    if (value === undefined) continue;
    if (path.length === 0) return isObject(result) ? result : root;
    let node = root;
    for (const [depth, key] of path.entries()) {
      const child = depth === path.length - 1 ? value : (getOwn(node, key) ?? added(ours));
      setOwn(node, key, child);
      // Anything else is a part of the result, which an operation has named whole.
      if (!isObject(child) || !ours.has(child)) break;
      node = child;
    }
  }
  return root;
}

function partAt(value: Json | undefined, key: string): Json | undefined {
  return Array.isArray(value) ? value[Number(key)] : getPath(value, [key]);
}

function added(nodes: Set<Json>): JsonObject {
  const node = {};
  nodes.add(node);
  return node;
}
