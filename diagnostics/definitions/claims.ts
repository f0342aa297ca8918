/** The names that a definition claims, which no other may have. */
import { APPLICATION_SUMMARIES } from '../../apis/apps/release.js';
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { tryParse } from '../../apis/meta/mistakes.js';
import {
  parseNames,
  parseShortNames,
  SHORT_NAMES,
  type DefinitionNames,
} from '../../registry/apps/definitions/definition.js';
import { clash } from '../../registry/apps/definitions/resolver.js';
import { annotationPath, error, warning, type Finding } from './finding.js';
import { namePath } from './settings.js';

export interface Claim extends DefinitionNames {
  /** Of the definition. */
  name: string;
  shortNames: string[];
}

/** `undefined` if the kind cannot be named, and so is not served. */
export function claimOf(source: ApplicationDefinition): Claim | undefined {
  const { name = '', annotations } = source.metadata;
  const names = tryParse(() => parseNames(source));
  return names && { ...names, name, shortNames: tryParse(() => parseShortNames(annotations?.[SHORT_NAMES])) ?? [] };
}

/** The clashes for which one of two definitions is not served. */
export function* checkConflicts(own: Claim, others: readonly Claim[]): Generator<Finding> {
  const taken = clash(own, APPLICATION_SUMMARIES);
  if (taken) {
    const message = `the built-in resource ${APPLICATION_SUMMARIES.plural} has the same ${taken}, so this kind is not served`;
    yield { ...error(message), path: namePath(taken) };
  }
  for (const other of others) {
    const key = clash(own, other);
    if (!key) continue;
    const message = `the definition ${other.name} has the ${key} ${other[key]} too, so only the older of the two is served`;
    yield { ...error(message), path: namePath(key) };
  }
}

/** The clashes with which both definitions are served. */
export function* checkOverlaps(own: Claim, others: readonly Claim[]): Generator<Finding> {
  for (const other of others.filter((one) => !clash(own, one))) {
    const lead = `the definition ${other.name} has the`;
    if (other.prefix === own.prefix && own.prefix !== '') {
      const effect = `${own.kind} and ${other.kind} cannot both have an application of one name in a namespace`;
      yield { ...warning(`${lead} prefix ${JSON.stringify(own.prefix)} too, so ${effect}`), path: namePath('prefix') };
    }
    const taken = [other.plural, other.singular, ...other.shortNames];
    for (const name of [own.singular, ...own.shortNames].filter((one) => taken.includes(one))) {
      const path = name === own.singular ? namePath('singular') : annotationPath(SHORT_NAMES);
      yield { ...warning(`${lead} name ${name} too, so kubectl may take it for ${other.kind}`), path };
    }
  }
}
