/** How the checks judge, and word, the name of a field that the schema does not declare. */
import { ITEMS } from '../../apis/meta/json-path.js';
import type { Schema } from '../../apis/meta/schema.js';
import {
  admittedTypes,
  correctedPath,
  lookUp,
  orAnything,
  pathText,
  type Absence,
  type PathStep,
} from '../../openapi/validation/lookup.js';
import { aValueOf } from './wording.js';

/** A kind's schema, with the fields that the platform fills or reads, which the schema need not declare. */
export interface SpecSchema {
  schema: Schema;
  /** Such as `spec.osImage`. */
  platformFields: readonly string[];
}

export interface MissingField {
  absence: Absence;
  /** Such as "the schema does not declare spec.sise". */
  reason: string;
  /** The path that is meant, if this one is a slip of it. */
  corrected?: PathStep[];
  /** That one, or else a path that may be meant. */
  suggested?: PathStep[];
}

function isPlatformField({ platformFields }: SpecSchema, field: string): boolean {
  return platformFields.some((known) => known === field || known.startsWith(`${field}.`));
}

/**
 * Why a path leads to no field from `root`, whose own name is `name`. `undefined` if it does, or if it goes into a
 * free-form object and is no slip of a declared one.
 */
export function missingField(
  spec: SpecSchema,
  root: Schema,
  name: string,
  steps: readonly PathStep[],
): MissingField | undefined {
  const fieldAt = (depth: number): string => pathText([...(name ? [name] : []), ...steps.slice(0, depth)], '[*]');
  let parent = root;
  for (const [depth, step] of steps.entries()) {
    const found = lookUp(parent, step);
    if (typeof found === 'string' && (found === 'impossible' || !isPlatformField(spec, fieldAt(depth + 1)))) {
      const corrected = correctedPath(root, steps);
      if (found === 'free' && !corrected) return undefined;
      const types = admittedTypes(parent);
      const reason =
        types && !types.includes(step === ITEMS ? 'array' : 'object')
          ? `${fieldAt(depth)} is ${aValueOf(types)}`
          : `the schema does not declare ${fieldAt(depth + 1)}`;
      // Even where any key will do, one that differs from a declared key only in case is not meant.
      const isMiscased = corrected && pathText(corrected).toLowerCase() === pathText(steps).toLowerCase();
      const absence = found === 'free' && isMiscased ? 'undeclared' : found;
      return { absence, reason, corrected, suggested: corrected ?? correctedPath(root, steps, { guess: true }) };
    }
    parent = orAnything(found);
  }
  return undefined;
}

/** As `missingField`, for the `path` of an annotation, which starts within `spec`. */
export function missingSpecField(spec: SpecSchema, steps: readonly PathStep[]): MissingField | undefined {
  const { schema } = spec;
  const [first, ...rest] = steps;
  if (first !== 'spec' || rest.length === 0 || typeof lookUp(schema, 'spec') !== 'string') {
    return missingField(spec, schema, 'spec', steps);
  }
  const corrected = correctedPath(schema, rest) ?? rest;
  return { absence: 'undeclared', reason: 'a path starts within spec', corrected, suggested: corrected };
}

/**
 * An undeclared key may be one that the chart takes, so naming it is an error only if it is a slip of a declared one,
 * or cannot exist. Where `mustExist`, it is one anywhere but in a free-form object.
 */
export function severityOf({ absence, corrected }: MissingField, mustExist: boolean): 'error' | 'warning' {
  if (absence === 'free') return 'warning';
  return absence === 'impossible' || corrected || mustExist ? 'error' : 'warning';
}
