import { getOwn, getPath, isObject, type Json, type JsonObject } from '../../../../apis/meta/json.js';
import { CREATE_DEFAULTS, type Definition } from '../../../../registry/apps/definitions/definition.js';
import { parseDefaultRules } from '../../../../registry/apps/platform-defaults/rules.js';
import { showKey, UnreadableValues } from '../../../../registry/apps/platform-defaults/values.js';
import { VALUES_SUBJECT } from '../../../cluster-reads.js';
import type { Problem } from '../finding.js';
import { orUnreadable } from './unreadable.js';
import { suggest } from './wording.js';

/** Warns of each declared rule whose `from` names no key. The built-in rules need not have their values. */
export function* ruleSourceMistakes(definitions: readonly Definition[], cluster: JsonObject): Generator<Problem> {
  for (const definition of definitions.filter(({ errors }) => errors.length === 0)) {
    const { name: definitionName, annotations } = definition.source.metadata;
    for (const { name, from } of parseDefaultRules([], annotations?.[CREATE_DEFAULTS])) {
      if (!from || isFoundByKind(definition, cluster, from)) continue;
      const lack = lackOf(cluster, from);
      if (!lack) continue;
      yield {
        status: 'warning',
        cause: 'absent',
        subject: `rule for ${showKey(name)} of ${definition.kind}`,
        message: `fills nothing from ${showKey(['_cluster', ...from].join('.'))}, since ${lack}`,
        cure: `set that key in the ${VALUES_SUBJECT}, or correct the rule in the ApplicationDefinition ${definitionName}`,
      };
    }
  }
}

/** A kind with built-in rules matches the keys that those read in any case. */
function isFoundByKind({ kindRules }: Definition, cluster: JsonObject, from: readonly string[]): boolean {
  const normalized = orUnreadable(() => kindRules.platformDefaults?.normalize(cluster));
  return !(normalized instanceof UnreadableValues) && !!getPath(normalized, from);
}

/** Says which key of the path is missing. One that is there, even with an empty value, is spelt right. */
function lackOf(cluster: JsonObject, from: readonly string[]): string | undefined {
  let parent: Json = cluster;
  for (const [depth, key] of from.entries()) {
    const map: Json = parent ?? {};
    // That fails creates, and is reported as such.
    if (!isObject(map)) return undefined;
    const member: Json | undefined = getOwn(map, key);
    if (member === undefined) {
      const path = ['_cluster', ...from.slice(0, depth)].join('.');
      return `${showKey(path)} has no key ${showKey(key)}${suggest(key, Object.keys(map))}`;
    }
    parent = member;
  }
  return undefined;
}
