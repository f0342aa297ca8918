import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import type { DefinitionFinding } from './check.js';

/** What the next version of a definition breaks. */
export function compareDefinitions(previous: ApplicationDefinition, next: ApplicationDefinition): DefinitionFinding[] {
  return (['kind', 'plural'] as const)
    .filter((key) => previous.spec?.application?.[key] !== next.spec?.application?.[key])
    .map((key) => ({ severity: 'error', path: ['spec', 'application', key], message: `the ${key} has changed` }));
}
