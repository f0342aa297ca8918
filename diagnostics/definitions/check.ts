/**
 * Finds the mistakes in an ApplicationDefinition, for `validate`, `doctor` and the server's Events. Those that stop a
 * kind from being served come from the server's own parsers. No other has any effect on what is served.
 */
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { Turn } from '../../apis/flowcontrol/turns.js';
import type { DefinitionProblem } from '../../registry/apps/definitions/resolver.js';
import { checkConflicts, checkOverlaps, claimOf, type Claim } from './claims.js';
import { checkColumns, checkSelectableFields } from './columns.js';
import { checkCreateDefaults, platformFieldsOf } from './create-defaults.js';
import { publicFinding, type DefinitionFinding, type Finding } from './finding.js';
import { checkHealthChecks } from './health-checks.js';
import { collectInTurns } from './in-turns.js';
import { checkReferenceKinds, checkReferencePaths } from './references.js';
import { checkSchema, readSchemaOf } from './schema.js';
import { checkSettings } from './settings.js';
import { checkShape } from './shape.js';
import { ValueJudge } from './values.js';

export type { DefinitionFinding } from './finding.js';

/** The checks take their turns on the event loop as one more user would. */
const FLOW = { group: 'definition checks', user: '' };

/**
 * `others` are the platform's other definitions, of which one with the same name is the version that this one replaces.
 * Input of any shape gives findings, and never an exception.
 */
export async function checkDefinition(
  source: ApplicationDefinition,
  others: readonly ApplicationDefinition[],
): Promise<DefinitionFinding[]> {
  const checked = await checkAlone(source, new Turn(FLOW));
  const claims = others
    .flatMap((other) => claimOf(checkShape(other).source) ?? [])
    .filter(({ name }) => name !== checked.source.metadata.name);
  const conflicts = checked.claim ? checkConflicts(checked.claim, claims) : [];
  return [...checked.findings, ...conflicts, ...checkAmong(checked, claims)].map(publicFinding);
}

/** Checks all the definitions of a cluster. Asked again, it repeats only the work that a change has outdated. */
export class PlatformChecker {
  readonly #checked = new WeakMap<ApplicationDefinition, Checked>();

  /** For each definition, the findings that are not among the resolver's `problems` already. */
  async check(
    sources: readonly ApplicationDefinition[],
    problems: readonly DefinitionProblem[],
  ): Promise<Map<ApplicationDefinition, DefinitionFinding[]>> {
    const turn = new Turn(FLOW);
    const all = new Map<ApplicationDefinition, Checked>();
    for (const source of sources) {
      const checked = this.#checked.get(source) ?? (await checkAlone(source, turn));
      this.#checked.set(source, checked);
      all.set(source, checked);
    }
    const claims = [...all.values()].flatMap(({ claim }) => claim ?? []);
    const findings = new Map<ApplicationDefinition, DefinitionFinding[]>();
    for (const [source, checked] of all) {
      if (turn.isOver) await turn.next();
      const reported = problems.filter((problem) => problem.source.metadata.name === source.metadata.name);
      const isNew = ({ parserMessage }: Finding): boolean =>
        !parserMessage || !reported.some(({ message }) => message.includes(parserMessage));
      const others = claims.filter((claim) => claim !== checked.claim);
      findings.set(source, [...checked.findings.filter(isNew), ...checkAmong(checked, others)].map(publicFinding));
    }
    return findings;
  }
}

/** What can be said of a definition without the others. */
interface Checked {
  /** Without its values of a wrong type. */
  source: ApplicationDefinition;
  claim: Claim | undefined;
  findings: Finding[];
}

async function checkAlone(written: ApplicationDefinition, turn: Turn): Promise<Checked> {
  const { source, findings: ofShape } = checkShape(written);
  const reading = readSchemaOf(source);
  const spec = { schema: reading.schema, platformFields: platformFieldsOf(source, { declared: true }) };
  const judge = new ValueJudge();
  const findings = [
    ...checkSettings(source),
    ...(await checkSchema(source, reading, { spec, judge, turn })),
    ...checkHealthChecks(source),
    ...(await collectInTurns(checkReferencePaths(source, spec), turn)),
    ...(await checkCreateDefaults(source, { spec, judge, turn })),
    ...(await collectInTurns(checkColumns(source, spec), turn)),
    // Without a schema, every field would seem undeclared.
    ...(reading.isRead ? checkSelectableFields(source, spec) : []),
  ];
  // A parser would only say again, of a field that is missing or has the wrong type, that it is empty.
  const isRepeat = ({ path }: Finding): boolean =>
    ofShape.some((one) => one.severity === 'error' && one.path.every((key, i) => i >= path.length || key === path[i]));
  return {
    source,
    claim: claimOf(source),
    findings: [...ofShape, ...findings.filter((one) => !one.parserMessage || !isRepeat(one))],
  };
}

function* checkAmong({ source, claim }: Checked, others: readonly Claim[]): Generator<Finding> {
  yield* checkReferenceKinds(source, claim ? [claim, ...others] : others);
  if (claim) yield* checkOverlaps(claim, others);
}
