import type { LabelRequirement } from '../../../apis/meta/options.js';
import { parseApiVersion, type KubeObject } from '../../../apis/meta/types.js';
import type { RequestContext } from '../../../registry/generic/resource.js';
import { ConfigurationError } from '../generic/matching.js';
import type { ParamKind } from '../generic/types.js';
import type { Binding } from './compile.js';

/** The objects of one parameter kind. The namespace is empty for a cluster-scoped one. */
export interface ParamSource {
  namespaced: boolean;
  named(namespace: string, name: string, signal: AbortSignal): Promise<KubeObject | undefined>;
  selected(namespace: string, selector: LabelRequirement[], signal: AbortSignal): Promise<KubeObject[]>;
}

export interface ParamSources {
  /** Throws a `ConfigurationError` unless the kind is known to be served. */
  source(kind: ParamKind, signal: AbortSignal): Promise<ParamSource>;
}

/** The policy runs once for each of these. `undefined` without a `paramRef`. Throws a `ConfigurationError`. */
export async function selectParams(
  source: ParamSource,
  { paramRef, paramSelector }: Binding,
  context: RequestContext,
): Promise<KubeObject[] | undefined> {
  if (!paramRef) return undefined;
  if (paramSelector instanceof ConfigurationError) throw paramSelector;
  const namespace = namespaceOf(source, paramRef.namespace, context.namespace);
  const params = paramRef.name
    ? [await source.named(namespace, paramRef.name, context.signal)].filter((param) => param !== undefined)
    : await source.selected(namespace, paramSelector, context.signal);
  if (params.length === 0 && paramRef.parameterNotFoundAction === 'Deny') {
    throw new ConfigurationError('no params found for policy binding with `Deny` parameterNotFoundAction');
  }
  return params;
}

export function unknownParamKind({ apiVersion, kind }: ParamKind): ConfigurationError {
  const { group, version } = parseApiVersion(apiVersion);
  return new ConfigurationError(`failed to find resource referenced by paramKind: '${group}/${version}, Kind=${kind}'`);
}

function namespaceOf({ namespaced }: ParamSource, given: string | undefined, ofRequest: string): string {
  if (!namespaced) {
    if (!given) return '';
    throw new ConfigurationError('paramRef.namespace must not be provided for a cluster-scoped `paramKind`');
  }
  const namespace = given || ofRequest;
  if (namespace) return namespace;
  throw new ConfigurationError(
    'cannot use namespaced paramRef in policy binding that matches cluster-scoped resources',
  );
}
