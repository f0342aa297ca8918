import { generateName } from '../../../apis/meta/names.js';
import { StatusError } from '../../../apis/meta/status.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { HostError } from '../../../client/errors.js';
import type { Definition } from '../../../registry/apps/definitions/definition.js';
import { validateApplicationName } from '../../../registry/apps/names.js';
import type { RequestContext, Writer } from '../../../registry/generic/resource.js';
import { problemsOrOk, type Finding, type Problem } from './finding.js';
import { specErrors } from './spec-errors.js';

/** Who policies and webhooks see. */
const PROBE_USER = 'system:cozy-apiserver:preflight';
/** Every cluster has it, and no tenant owns it. */
const NAMESPACE = 'default';
/** One name for the whole run of the process, so that a refusal reads the same each time. */
const NAME = generateName('preflight');
const MAX_KINDS = 3;
const TIMEOUT_MS = 15_000;

export interface Kinds {
  definitions: readonly Definition[];
  /** The store that serves the kind's requests. */
  writerOf(definition: Definition, signal: AbortSignal): Promise<Writer | undefined>;
}

/** Creates an application with an empty spec, as a dry run. If admission refuses one kind, it tries another. */
export async function checkDryRun(kinds: Kinds, signal: AbortSignal): Promise<Finding[]> {
  const refusals: Problem[] = [];
  for (const definition of candidates(kinds.definitions)) {
    const subject = `create of ${definition.kind} in ${NAMESPACE}`;
    try {
      if (!(await withTimeout(signal, TIMEOUT_MS, (limit) => create(kinds, definition, limit)))) continue;
      return problemsOrOk('dry-run', [], subject, 'the cluster would store its HelmRelease');
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      const problem = { subject, ...classifyFailure(error, definition) };
      if (problem.cause !== 'refused') return problemsOrOk('dry-run', [problem], subject, '');
      if (refusals.push(problem) === MAX_KINDS) break;
    }
  }
  const message = 'not tried: no kind is known that takes an empty spec';
  return [
    { check: 'dry-run', ...(refusals[0] ?? { status: 'warning', cause: 'unknown', subject: 'create', message }) },
  ];
}

/** Kinds with platform defaults come last: the Secret has a check of its own. Lazy, since validating compiles. */
function* candidates(definitions: readonly Definition[]): Generator<Definition> {
  for (const definition of definitions.toSorted((a, b) => a.defaultRules.length - b.defaultRules.length)) {
    if (definition.faults.length || validateApplicationName(definition, NAME, NAMESPACE).length) continue;
    if (specErrors(definition, undefined).length === 0) yield definition;
  }
}

/** False if the kind has just gone. */
async function create(kinds: Kinds, definition: Definition, signal: AbortSignal): Promise<boolean> {
  const context: RequestContext = {
    user: { username: PROBE_USER, groups: ['system:authenticated'] },
    namespace: NAMESPACE,
    signal,
    warn: () => {},
    annotate: () => {},
    // Only a new owner needs another verb, and the probe has none.
    authorize: () => Promise.resolve(),
  };
  const writer = await kinds.writerOf(definition, signal);
  const body = { value: { metadata: { name: NAME }, spec: {} }, duplicates: [] };
  await writer?.create(context, body, { dryRun: true, fieldManager: 'preflight', fieldValidation: 'Warn', stated: {} });
  return writer !== undefined;
}

function classifyFailure(
  { code, message, cause }: StatusError,
  { defaultRules }: Definition,
): Omit<Problem, 'subject'> {
  const answer = cause instanceof HostError ? cause : undefined;
  if (answer?.code === 403 && answer.isAccessDenied) {
    const cure = 'grant the server the permissions that are reported as denied';
    return { status: 'failed', cause: 'denied', message: `denied: ${answer.status.message}`, cure };
  }
  if (answer?.isMissingType) return { status: 'failed', cause: 'absent', message, cure: "install Flux's CRDs" };
  if (message.includes('failed calling webhook')) {
    const cure = 'bring that webhook back, or remove its configuration';
    return { status: 'failed', cause: 'invalid', message, cure };
  }
  if (code === 503 || code === 504)
    return { status: 'warning', cause: 'unknown', message: `could not ask: ${message}` };

  // A refusal can quote the spec, which then holds values from the Secret.
  const why = defaultRules.length ? `code ${code}` : message;
  if (answer?.code === 422 && answer.status.details?.causes?.some(({ field }) => field)) {
    const cure = "upgrade Flux, or correct the definition's release settings";
    return { status: 'failed', cause: 'invalid', message: `the HelmRelease does not fit Flux's CRD: ${why}`, cure };
  }
  return {
    status: 'warning',
    cause: 'refused',
    message: `the probe was refused, though not by RBAC: ${why}`,
    cure: `nothing, if that is intended; to complete this check, admit dry runs in the namespace ${NAMESPACE}`,
  };
}
