import { field } from '../../../apis/meta/field-errors.js';
import { getPath, isObject, type Json } from '../../../apis/meta/json.js';
import type { DecodedBody, Patch, WriteOptions } from '../../../apis/meta/options.js';
import { badRequest, conflict, invalid, notFound, type StatusError } from '../../../apis/meta/status.js';
import type { KubeObject, ObjectMeta, SubresourceInfo } from '../../../apis/meta/types.js';
import { applyJsonPatch, parseJsonPatch } from '../../../apis/patch/json-patch.js';
import { applyMergePatch, applyStrategicPatch } from '../../../apis/patch/merge-patch.js';
import { fieldsNamedBy } from '../../../apis/patch/named-fields.js';
import type { FieldManager } from '../fieldmanager/field-manager.js';
import type { RequestContext, SubresourceWrite } from '../resource.js';
import { decodeObject, reportFields, type BodyType } from './decode.js';
import { hasStaleOwners, subresourceObject, type Forms } from './forms.js';
import { checkPreconditions, staleVersion } from './preconditions.js';
import type { Edit, Strategy, SubresourceView } from './strategy.js';

/** Computes the caller's edit of one version of the object. It runs again whenever that version turns out to be old. */
export type EditOf<B extends KubeObject> = (context: RequestContext, current: Forms<B> | undefined) => Edit;

type SubresourceEditOf<B extends KubeObject> = (
  context: RequestContext,
  view: SubresourceView<B>,
  current: Forms<B>,
) => Edit | Promise<Edit>;

const KEPT_IF_LEFT_OUT = ['labels', 'annotations', 'finalizers', 'ownerReferences'] as const;

/** The field managers by which kubectl's commands can be told apart. */
const CLIENT_SIDE_APPLY = 'kubectl-client-side-apply';
const KUBECTL_REPLACE = 'kubectl-replace';

/** Turns the body of each kind of write into an edit. */
export class Edits<B extends KubeObject> {
  readonly #strategy: Strategy<B>;
  readonly #fields: FieldManager;

  constructor(strategy: Strategy<B>, fields: FieldManager) {
    this.#strategy = strategy;
    this.#fields = fields;
  }

  create(context: RequestContext, body: DecodedBody, options: WriteOptions): Edit {
    const proposed = this.#decode(context, body, options);
    if (statedVersion(proposed.metadata)) {
      throw badRequest('resourceVersion should not be set on objects to be created');
    }
    return { proposed, status: getPath(body.value, ['status']) };
  }

  replace(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): EditOf<B> {
    const object = this.#decode(context, body, options, name);
    const resourceVersion = statedVersion(object.metadata);
    const intent = { replaced: true, fromFile: options.fieldManager === KUBECTL_REPLACE && !object.metadata.uid };
    return (_, current) => {
      if (!current) throw notFound(this.#strategy.info, name);
      checkPreconditions(this.#strategy.info, current.stored, { uid: object.metadata.uid });
      this.#checkIdentity(object, current);
      if (resourceVersion) return { proposed: object, ...intent };
      // A caller that names no version has not read the object, so what it leaves out is not a removal.
      const keys = this.#strategy.rules.keptIfLeftOut ?? KEPT_IF_LEFT_OUT;
      const kept = keys.map((key) => [key, object.metadata[key] ?? current.stored.metadata[key]]);
      const metadata = { ...object.metadata, ...(Object.fromEntries(kept) as ObjectMeta) };
      return { proposed: { ...object, metadata }, ...intent, restated: true };
    };
  }

  patch(context: RequestContext, name: string, patch: Patch, options: WriteOptions): EditOf<B> {
    if (patch.type === 'apply') return this.#apply(context, name, patch, options);
    const run = this.#patcher(this.#strategy, name, patch, options);
    return (attempt, current) => {
      if (!current) throw notFound(this.#strategy.info, name);
      const { object, ...intent } = run(attempt, current.served);
      this.#checkIdentity(object, current);
      return { proposed: object, ...intent, restated: options.fieldManager === CLIENT_SIDE_APPLY };
    };
  }

  /** A write through a subresource. Its body may hold a UID and a version as preconditions. */
  through(
    context: RequestContext,
    { name, subresource }: { name: string; subresource: SubresourceInfo },
    write: SubresourceWrite,
    body: DecodedBody,
  ): SubresourceEditOf<B> {
    const type = { info: { ...this.#strategy.info, ...subresource } };
    const { options } = write;
    const check = ({ metadata: { uid, resourceVersion } }: KubeObject, current: Forms<B>): void => {
      checkPreconditions(this.#strategy.info, current.stored, { uid });
      this.#checkIdentity({ metadata: { name, resourceVersion } }, current);
    };
    if (write.verb === 'patch' && write.type !== 'apply') {
      const patch = this.#patcher(type, name, { ...body, type: write.type }, options);
      return (attempt, view, current) => {
        const { object, named } = patch(attempt, subresourceObject(subresource, view, current));
        check(object, current);
        return view.edit(attempt, object, current, named);
      };
    }
    const object =
      write.verb === 'create'
        ? this.#decodePost(context, body, options, name, type)
        : this.#decode(context, body, options, name, type);
    return async (attempt, view, current) => {
      check(object, current);
      if (write.verb !== 'patch') return view.edit(attempt, object, current);
      // An apply is one of the object itself, with the fields that the view makes of its manifest.
      const shown = applyMergePatch(subresourceObject(subresource, view, current), object) as KubeObject;
      const { named } = await view.edit(attempt, shown, current, object);
      const { apiVersion, kind } = current.served;
      const config = { apiVersion, kind, metadata: { name, namespace: attempt.namespace }, ...named };
      return this.#applied(config, current, options, subresource.name);
    };
  }

  /** The body need not name the object. Each of its keys narrows what is done, so a misspelt one is not just dropped. */
  #decodePost(
    context: RequestContext,
    body: DecodedBody,
    options: WriteOptions,
    name: string,
    type: BodyType,
  ): KubeObject {
    const named = getPath(body.value, ['metadata', 'name']) ? name : undefined;
    const fieldValidation = options.stated.fieldValidation ? options.fieldValidation : 'Strict';
    return this.#decode(context, body, { ...options, fieldValidation }, named, type);
  }

  /** Applies any patch but a server-side apply, and decodes the result as `type`. */
  #patcher(
    type: BodyType,
    name: string,
    patch: Patch,
    options: WriteOptions,
  ): (context: RequestContext, target: KubeObject) => { object: KubeObject } & Pick<Edit, 'named' | 'removed'> {
    const run = patcherFor(patch);
    const refuse = (message: string): StatusError =>
      invalid(this.#strategy.info, name, [field.invalid('patch', {}, message)]);
    return (context, target) => {
      const { result, ...intent } = run(target);
      const { object, unknown } = decodeObject(type, result, { namespace: context.namespace, name }, refuse);
      reportFields(context, options.fieldValidation, { unknown, duplicates: patch.duplicates }, refuse);
      return { object, ...intent };
    };
  }

  #apply(context: RequestContext, name: string, body: DecodedBody, options: WriteOptions): EditOf<B> {
    const sent = this.#decode(context, body, options, name);
    const config = this.#strategy.rules.normalizeApplied?.(sent, context) ?? sent;
    const { uid } = config.metadata;
    return (_, current) => {
      if (current) this.#checkIdentity(config, current);
      else if (uid) {
        const why = `uid mismatch: the provided object specified UID ${uid}, and no existing object was found`;
        throw conflict(this.#strategy.info, name, why);
      }
      const status = current ? undefined : getPath(body.value, ['status']);
      return { ...this.#applied(config, current, options), status, restated: true };
    };
  }

  #applied(config: KubeObject, current: Forms<B> | undefined, options: WriteOptions, subresource?: string): Edit {
    const base =
      current && hasStaleOwners(current) ? this.#fields.creditUnowned(current.served, current.stored) : current?.served;
    const proposed = this.#fields.apply({
      live: base,
      config,
      manager: options.fieldManager,
      subresource,
      force: options.force ?? false,
      defaulted: current && this.#strategy.rules.defaultedPaths?.(current.stored),
      cleared: current?.owners?.cleared,
    });
    return { proposed, named: config, applied: true };
  }

  #decode(
    context: RequestContext,
    body: DecodedBody,
    options: WriteOptions,
    name?: string,
    type: BodyType = this.#strategy,
  ): KubeObject {
    const { kind, version } = type.info;
    const { object, unknown } = decodeObject(type, body.value, { namespace: context.namespace, name });
    reportFields(context, options.fieldValidation, { unknown, duplicates: body.duplicates }, (message) =>
      badRequest(`${kind} in version "${version}" cannot be handled as a ${kind}: ${message}`),
    );
    return object;
  }

  #checkIdentity({ metadata }: KubeObject, current: Forms<B>): void {
    const { info } = this.#strategy;
    const { name = '' } = metadata;
    const before = current.stored.metadata;
    const stated = statedVersion(metadata);
    if (stated && stated !== before.resourceVersion) throw staleVersion(info, name);
    const changed = [
      ...(metadata.uid && metadata.uid !== before.uid ? (['uid'] as const) : []),
      ...(metadata.deletionTimestamp && !before.deletionTimestamp ? (['deletionTimestamp'] as const) : []),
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
      return { result, removed, named: fieldsNamedBy(operations, result) };
    };
  }
  if (!isObject(value)) throw badRequest('a merge patch must be a JSON object');
  const merge = type === 'merge' ? applyMergePatch : applyStrategicPatch;
  return (target) => ({ result: merge(target, value), named: value });
}
