import { field, type FieldError } from '../../apis/meta/field-errors.js';
import { dns1035LabelProblem } from '../../apis/meta/names.js';
import type { Definition } from './definitions/definition.js';

/** Helm's limit for the name of a release. */
const MAX_RELEASE_NAME = 53;

type NameLimits = Pick<Definition, 'kind' | 'prefix' | 'kindRules' | 'nameRule'>;

function declaredMaximum({ kindRules, nameRule }: NameLimits): number {
  const declared = nameRule instanceof Error ? undefined : nameRule;
  return (declared ? declared.maxLength : kindRules.maxNameLength) ?? Infinity;
}

export function maxNameLength(definition: NameLimits): number {
  return Math.min(MAX_RELEASE_NAME - definition.prefix.length, declaredMaximum(definition));
}

export function validateApplicationName(definition: Definition, name: string, namespace: string): FieldError[] {
  const ofKind = definition.kindRules.validateName?.(name, namespace) ?? [];
  if (ofKind.length) return ofKind;
  const problem = dns1035LabelProblem(name) ?? configurationProblem(definition) ?? limitProblem(definition, name);
  return problem ? [field.invalid('metadata.name', name, problem)] : [];
}

export function configurationProblem(definition: NameLimits): string | undefined {
  const { kind, prefix, nameRule } = definition;
  const lead = `configuration error in the definition of ${kind}`;
  if (nameRule instanceof Error) return `${lead}: ${nameRule.message}`;
  if (prefix.length >= MAX_RELEASE_NAME) return `${lead}: the prefix "${prefix}" leaves no room for a name`;
  const longest = maxNameLength(definition);
  const { minLength = 0 } = nameRule ?? {};
  return minLength > longest
    ? `${lead}: x-cozystack-name asks for ${minLength} characters, and at most ${longest} fit`
    : undefined;
}

function limitProblem(definition: Definition, name: string): string | undefined {
  const { prefix, nameRule } = definition;
  const { minLength = 0, pattern, description } = nameRule instanceof Error ? {} : (nameRule ?? {});
  const reason = description ? `: ${description}` : '';
  const longest = maxNameLength(definition);
  if (name.length > longest) {
    const why =
      longest === declaredMaximum(definition)
        ? reason
        : `, since "${prefix}" and the name must fit Helm's ${MAX_RELEASE_NAME}`;
    return `must be no more than ${longest} characters${why}`;
  }
  if (name.length < minLength) return `must be at least ${minLength} characters${reason}`;
  return pattern && !pattern.test(name) ? `must match ${pattern.source}${reason}` : undefined;
}
