import { nonEmpty } from '../../../apis/meta/json.js';
import { matchesLabels, requirementsOf, type LabelSelector } from '../../../apis/meta/label-selector.js';
import type { LabelRequirement } from '../../../apis/meta/options.js';
import { messageOf } from '../../../apis/meta/status.js';
import type { AdmissionRequest } from '../../../registry/generic/admission.js';
import { OWN_SUBRESOURCES } from '../../../registry/groups.js';
import type { Attributes } from './attributes.js';
import type { MatchResources, Rule } from './types.js';

/** The part of a write that rules match, apart from the object's name. */
export type ResourceOperation = Pick<AdmissionRequest, 'type' | 'subresource' | 'operation'>;

/** A policy, binding or parameter that cannot be used as it is set up. */
export class ConfigurationError extends Error {}

/** Whether any of these rules can match a resource of one of these API groups. */
export function canMatchGroups(groups: readonly string[], rules: readonly Rule[] = []): boolean {
  const canMatch = (entry: string): boolean => OWN_SUBRESOURCES.some((name) => resourceOf(entry, name));
  return rules.some(
    ({ apiGroups, resources = [] }) =>
      groups.some((group) => includesOrWildcard(apiGroups, group)) && resources.some(canMatch),
  );
}

/** An older Kubernetes may have stored an invalid selector. Its error fails only the writes that reach it. */
export function parseSelector(selector: LabelSelector | undefined): LabelRequirement[] | ConfigurationError {
  try {
    return requirementsOf(selector);
  } catch (error) {
    return new ConfigurationError(messageOf(error));
  }
}

/** Matches writes against rules and selectors. Each resource has one version, so `matchPolicy` makes no difference. */
export class Matcher {
  /** `undefined` matches every resource. */
  readonly #rules: readonly Rule[] | undefined;
  readonly #exclusions: readonly Rule[];
  readonly #namespaceSelector: LabelRequirement[] | ConfigurationError;
  readonly #objectSelector: LabelRequirement[] | ConfigurationError;

  constructor({ resourceRules, excludeResourceRules = [], namespaceSelector, objectSelector }: MatchResources = {}) {
    this.#rules = nonEmpty(resourceRules);
    this.#exclusions = excludeResourceRules;
    this.#namespaceSelector = parseSelector(namespaceSelector);
    this.#objectSelector = parseSelector(objectSelector);
  }

  /** The labels of a namespace on which a match can depend. */
  get namespaceLabels(): string[] {
    return this.#namespaceSelector instanceof ConfigurationError ? [] : this.#namespaceSelector.map(({ key }) => key);
  }

  /** False if this operation on this resource can never match, whatever the object's name and labels. */
  mayMatch(write: ResourceOperation): boolean {
    if (this.#exclusions.some((rule) => !rule.resourceNames?.length && ruleCovers(rule, write))) return false;
    return this.#rules?.some((rule) => ruleCovers(rule, write)) ?? true;
  }

  /** Throws a `ConfigurationError` if the result depends on an invalid selector. */
  async matches(attributes: Attributes): Promise<boolean> {
    const { request } = attributes;
    const applies = (rule: Rule): boolean =>
      ruleCovers(rule, request) && (!rule.resourceNames?.length || rule.resourceNames.includes(request.name));
    if (this.#exclusions.some(applies) || this.#rules?.some(applies) === false) return false;

    const byObject = this.#matchesObject(request);
    const byNamespace = byObject && (await this.#matchesNamespace(attributes));
    if (byNamespace === false) return false;
    for (const outcome of [byNamespace, byObject]) if (outcome instanceof ConfigurationError) throw outcome;
    return true;
  }

  #matchesObject({ object, oldObject }: AdmissionRequest): boolean | ConfigurationError {
    const selector = this.#objectSelector;
    if (selector instanceof ConfigurationError) return selector;
    return [object, oldObject].some((one) => one && matchesLabels(selector, one.metadata.labels));
  }

  async #matchesNamespace(attributes: Attributes): Promise<boolean | ConfigurationError> {
    const selector = this.#namespaceSelector;
    if (!attributes.request.type.namespaced) return true;
    if (selector instanceof ConfigurationError) return selector;
    return selector.length === 0 || matchesLabels(selector, (await attributes.namespace())?.metadata.labels);
  }
}

function ruleCovers(rule: Rule, { type, subresource, operation }: ResourceOperation): boolean {
  const { operations, apiGroups, apiVersions, resources = [], scope = '*' } = rule;
  return (
    includesOrWildcard(operations, operation) &&
    includesOrWildcard(apiGroups, type.group) &&
    includesOrWildcard(apiVersions, type.version) &&
    includesOrWildcard(
      resources.map((entry) => resourceOf(entry, subresource)),
      type.plural,
    ) &&
    includesOrWildcard([scope], type.namespaced ? 'Namespaced' : 'Cluster')
  );
}

function includesOrWildcard(entries: readonly (string | undefined)[] = [], value: string): boolean {
  return entries.includes('*') || entries.includes(value);
}

/**
 * The resource of a rule's entry, or `undefined` if the entry is only for another subresource than the write's. A write
 * through a subresource is an update of the resource too, and a wildcard after the slash covers both.
 */
function resourceOf(entry: string, written: string | undefined): string | undefined {
  const [resource, subresource] = entry.split('/');
  return !subresource || subresource === '*' || subresource === written ? resource : undefined;
}
