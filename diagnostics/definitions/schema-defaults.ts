/** Checks that a schema's defaults pass its own keywords and rules. */
import { getPath } from '../../apis/meta/json.js';
import { defaultValue, hasDefault } from '../../openapi/defaulting/defaults.js';
import type { FieldRead } from '../../openapi/rules/analysis.js';
import { containerOf } from '../../openapi/structure.js';
import { error, warning } from './finding.js';
import type { NodeFinding } from './schema-keywords.js';
import type { SchemaNode } from './schema-nodes.js';
import { RULES, type CheckedRule } from './schema-rules.js';
import { ruleRefusals, undeclaredKeys, type ValueJudge, type ValueProblem } from './values.js';

/** Must be given each node after those within it. */
export class DefaultChecker {
  readonly #judge: ValueJudge;
  /** The nodes with a bad default somewhere within them. Their own defaults take that one in, and are not to blame. */
  readonly #holdBadDefault = new Set<SchemaNode>();

  constructor(judge: ValueJudge) {
    this.#judge = judge;
  }

  async check(node: SchemaNode, rules: readonly CheckedRule[]): Promise<NodeFinding[]> {
    if (node.role !== 'plain') return [];
    // The root's own default is never applied.
    const findings = await (node.parent && hasDefault(node.schema)
      ? this.#checkOwn(node)
      : this.#checkMembers(node, rules));
    const isBad = this.#holdBadDefault.has(node) || findings.some(({ severity }) => severity === 'error');
    if (isBad && node.parent) this.#holdBadDefault.add(node.parent);
    return findings;
  }

  async #checkOwn(node: SchemaNode): Promise<NodeFinding[]> {
    const { schema, field } = node;
    const value = schema.default ?? null;
    const refusals = await this.#judge.refusals(schema, field, value);
    const lead = `the default of ${field}`;
    return [
      ...refusals
        .filter(({ isBeyond }) => !isBeyond || !this.#holdBadDefault.has(node))
        .map(({ place, message }) => ({
          ...error(`${lead} is invalid, so a create that leaves it out gets a 422: ${message}`),
          place: ['default', ...place],
        })),
      ...Array.from(undeclaredKeys(schema, field, value), ({ place, message }) => ({
        ...warning(`${lead} has ${message}`),
        place: ['default', ...place],
      })),
    ];
  }

  /**
   * Checks the defaults of an object's members together, against its rules and its `allOf`. What the object asks of a
   * member without a default, as `required` or `has(self.a) || has(self.b)` does, is for the caller to give.
   */
  async #checkMembers(node: SchemaNode, rules: readonly CheckedRule[]): Promise<NodeFinding[]> {
    const { schema, field } = node;
    if (containerOf(schema) !== 'object' || this.#holdBadDefault.has(node)) return [];
    const defaults = defaultValue(schema, {}) ?? {};
    const hasValue = (read: FieldRead): boolean => {
      const path = read.field.slice(field.length + 1);
      return path.includes('[*]') || getPath(defaults, path.split('.')) !== undefined;
    };
    const decided = rules.filter(({ reads }) => reads.length > 0 && reads.every(hasValue)).map(({ rule }) => rule);
    const ofRules = decided.length
      ? await ruleRefusals({ ...schema, allOf: [], [RULES]: decided }, field, defaults)
      : [];
    const ofBranches = schema.allOf ? await this.#judge.refusals({ allOf: schema.allOf }, field, defaults) : [];
    const at = (keyword: string, { message }: ValueProblem): NodeFinding => ({
      ...error(`the defaults within ${field} are refused, so a create that leaves them out gets a 422: ${message}`),
      place: [keyword],
    });
    return [
      ...ofRules.map((problem) => at(RULES, problem)),
      ...ofBranches
        .filter(({ place, isBeyond }) => place.length > 0 && !isBeyond)
        .map((problem) => at('allOf', problem)),
    ];
  }
}
