import { generateName } from '../../../apis/meta/names.js';
import type { WriteOptions } from '../../../apis/meta/options.js';
import { StatusError } from '../../../apis/meta/status.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostError, HostFailure } from '../../../client/errors.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import { showKey, UnreadableValues } from '../../../registry/apps/platform-defaults/values.js';
import { standaloneContext, standaloneStore } from '../../../registry/apps/standalone.js';
import type { Writer } from '../../../registry/generic/resource.js';
import { MemoryStorage } from '../../../registry/generic/storage/memory.js';
import type { CheckContext } from './context.js';
import type { CheckResult, Problem } from './finding.js';

/** The user that admission policies and webhooks see. */
const PROBE_USER = 'system:cozy-apiserver:preflight';
/** Every cluster has it, and no tenant owns it. */
const NAMESPACE = 'default';
/** Chosen once for the process, so that a refusal that quotes it reads the same in each run. */
const NAME = generateName('preflight');
const MAX_KINDS = 3;
const TIMEOUT_MS = 15_000;

/** Creates an application with an empty spec, as a dry run. If admission refuses one kind, it tries another. */
export async function checkDryRun(context: CheckContext): Promise<CheckResult[]> {
  const { features, writerOf, signal } = context;
  if (await secretFailsEveryKind(context))
    return [notTried("every kind needs the platform's Secret, which cannot be used")];
  const refusals: Problem[] = [];
  for await (const definition of candidates(context)) {
    const subject = `create of ${definition.kind} in ${NAMESPACE}`;
    try {
      const created = await withTimeout(signal, TIMEOUT_MS, async (limit) => {
        const writer = await writerOf(definition, limit);
        if (writer) await createDryRun(writer, limit);
        return writer !== undefined;
      });
      if (created) return [{ status: 'ok', subject, message: 'the cluster would store its HelmRelease' }];
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      const mayHoldValues = !!features.applicationDefaults || definition.defaultRules.length > 0;
      const problem = { subject, ...classifyFailure(error, mayHoldValues) };
      if (problem.cause !== 'refused') return [problem];
      if (refusals.push(problem) === MAX_KINDS) break;
    }
  }
  return [refusals[0] ?? notTried('no kind is known whose schema and platform defaults allow an empty spec')];
}

function notTried(why: string): Problem {
  return { status: 'warning', cause: 'unknown', subject: 'create', message: `not tried: ${why}` };
}

async function secretFailsEveryKind({ features, readValues }: CheckContext): Promise<boolean> {
  if (!features.applicationDefaults) return false;
  try {
    void (await readValues()).applicationDefaults;
    return false;
  } catch (error) {
    if (error instanceof HostFailure || error instanceof UnreadableValues) return true;
    throw error;
  }
}

/**
 * The kinds whose own rules and platform defaults accept the probe, found lazily since validating compiles the schema.
 * What is wrong with the defaults is for the `values` check to report. Kinds without rules come first.
 */
async function* candidates({ definitions, features, readValues, signal }: CheckContext): AsyncGenerator<Definition> {
  const { applicationDefaults } = features;
  for (const definition of definitions.toSorted((a, b) => a.defaultRules.length - b.defaultRules.length)) {
    const offline = standaloneStore(definition, {
      storage: new MemoryStorage(),
      readValues,
      policy: { specValidation: 'enforce', specValidationExemptGroups: [], applicationDefaults },
    });
    try {
      await createDryRun(offline, signal);
      yield definition;
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
    }
  }
}

async function createDryRun(writer: Pick<Writer, 'write'>, signal: AbortSignal): Promise<void> {
  const user = { username: PROBE_USER, groups: ['system:authenticated'] };
  const context = standaloneContext({ user, namespace: NAMESPACE, signal });
  const body = { bytes: Buffer.from(JSON.stringify({ metadata: { name: NAME }, spec: {} })), format: 'json' } as const;
  const options: WriteOptions = { dryRun: true, fieldManager: 'preflight', fieldValidation: 'Warn', stated: {} };
  await writer.write(context, { verb: 'create', body, options });
}

/** A refusal can quote the spec. So if that `mayHoldValues` from the Secret, the refusal's own words are left out. */
function classifyFailure({ code, message, cause }: StatusError, mayHoldValues: boolean): Omit<Problem, 'subject'> {
  const answer = cause instanceof HostError ? cause : undefined;
  if (answer?.code === 403 && answer.isAccessDenied) {
    const cure = 'grant the server the permissions that are reported as denied';
    return { status: 'failed', cause: 'denied', message: `denied: ${answer.status.message}`, cure };
  }
  if (answer?.isMissingType) {
    return { status: 'failed', cause: 'absent', message, cure: 'cure what the check "types" reports as not installed' };
  }
  const [webhookFailure] = /failed calling webhook( "[\w.-]+")?/.exec(message) ?? [];
  if (webhookFailure) {
    const cure = 'bring that webhook back, or remove its configuration';
    return { status: 'failed', cause: 'invalid', message: mayHoldValues ? webhookFailure : message, cure };
  }
  if (code === 503 || code === 504)
    return { status: 'warning', cause: 'unknown', message: `could not ask: ${message}` };

  const fields = answer?.status.details?.causes?.flatMap(({ field }) => field || []) ?? [];
  if (answer?.code === 422 && fields.length) {
    const why = mayHoldValues ? fields.map(showKey).join(', ') : message;
    const cure = "upgrade Flux, or correct the definition's release settings";
    return { status: 'failed', cause: 'invalid', message: `the HelmRelease does not fit Flux's CRD: ${why}`, cure };
  }
  const why = mayHoldValues ? `code ${code}, with a message that may quote the platform's values` : message;
  return {
    status: 'warning',
    cause: 'refused',
    message: `the probe was refused, though not by RBAC: ${why}`,
    cure: `nothing, if that is intended; to complete this check, admit dry runs in the namespace ${NAMESPACE}`,
  };
}
