import { qualifiedName } from '../../../apis/meta/status.js';
import type { ResourceType } from '../../../apis/meta/types.js';
import { canMatchGroups } from '../../../apiserver/admission/generic/matching.js';
import {
  MUTATING_WEBHOOKS,
  POLICIES,
  POLICY_BINDINGS,
  VALIDATING_WEBHOOKS,
  type BindingObject,
  type PolicyObject,
  type PolicySpec,
  type PolicyTypes,
  type WebhookConfiguration,
} from '../../../apiserver/admission/generic/types.js';
import { discoverMutatingPolicies } from '../../../apiserver/admission/mutating-policy/discovery.js';
import { policyProblems } from '../../../apiserver/admission/policy/compile.js';
import { compileWebhooks } from '../../../apiserver/admission/webhook/compile.js';
import type { HostClient } from '../../../client/client.js';
import { discoverTypes } from '../../../client/discovery.js';
import { OWN_GROUPS } from '../../../registry/groups.js';
import { listAll, readTimeout } from '../../cluster-reads.js';
import type { DoctorContext } from './context.js';
import { couldNotAsk, problemsOrOk, severity, type CheckResult, type Problem } from './finding.js';
import { accessProblems, deniedProblem, reviewAccess } from './permissions.js';
import { DISCOVERY_TIMEOUT_MS } from './types.js';

interface MatchingPolicy {
  subject: string;
  spec: PolicySpec;
  bindings: BindingObject[];
}

const REWRITE =
  'rewrite the expression with the functions in docs/reference/cel.md, or narrow the rules to other groups';

/** Finds the policies and webhooks that match our groups, but that the server cannot apply as Kubernetes would. */
export async function checkAdmission({ operator, server }: DoctorContext): Promise<CheckResult[]> {
  const warnAbout = (subject: string) => (error: unknown) => [couldNotAsk(subject, error)];
  const problems = await Promise.all([
    validatingPolicies(operator, server).catch(warnAbout(qualifiedName(POLICIES))),
    mutatingPolicies(operator, server).catch(warnAbout(`mutatingadmissionpolicies.${POLICIES.group}`)),
    ...[MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS].map((type) =>
      webhooks(operator, type).catch(warnAbout(qualifiedName(type))),
    ),
  ]);
  return problemsOrOk(problems.flat(), 'policies and webhooks', 'the server can apply all that match its groups');
}

async function validatingPolicies(operator: HostClient, server: HostClient): Promise<Problem[]> {
  return problemsOf(server, await policiesMatchingUs(operator, { policies: POLICIES, bindings: POLICY_BINDINGS }));
}

async function mutatingPolicies(operator: HostClient, server: HostClient): Promise<Problem[]> {
  const types = await discoverMutatingPolicies(operator, AbortSignal.timeout(DISCOVERY_TIMEOUT_MS));
  if (!types) return [];
  const policies = await policiesMatchingUs(operator, types);
  const bound = policies.filter(({ bindings }) => bindings.length > 0);
  const purpose = `run ${bound.map(({ subject }) => `the ${subject}`).join(' and ')}, which the server skips without it`;
  const reads = [types.policies, types.bindings].map((resource) => ({
    resource,
    verbs: ['list', 'watch'],
    purpose,
    optional: true,
  }));
  const unreadable = bound.length ? accessProblems(await reviewAccess(server, reads, readTimeout())) : [];
  return [...unreadable, ...(await problemsOf(server, policies))];
}

async function policiesMatchingUs(host: HostClient, types: PolicyTypes): Promise<MatchingPolicy[]> {
  const allBindings = await listAll<BindingObject>(host, types.bindings);
  return (await listAll<PolicyObject>(host, types.policies))
    .filter(({ spec }) => canMatchGroups(OWN_GROUPS, spec.matchConstraints?.resourceRules))
    .map(({ metadata: { name }, spec }) => ({
      subject: `${types.policies.kind} ${name}`,
      spec,
      bindings: allBindings.filter((binding) => binding.spec.policyName === name),
    }));
}

async function problemsOf(server: HostClient, policies: readonly MatchingPolicy[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const policy of policies) {
    const { subject, spec, bindings } = policy;
    // The binding of a mutating policy has no actions, and always denies on an error.
    const denies = bindings.some((binding) => binding.spec.validationActions?.includes('Deny') ?? true);
    problems.push(...compileProblems(subject, policyProblems(spec), denies && spec.failurePolicy !== 'Ignore'));
    if (bindings.length) problems.push(...(await paramProblems(server, policy)));
  }
  return problems;
}

async function paramProblems(server: HostClient, { subject, spec, bindings }: MatchingPolicy): Promise<Problem[]> {
  const { paramKind, failurePolicy } = spec;
  if (!paramKind) return [];
  const optional = failurePolicy === 'Ignore';
  const types = await discoverTypes(server, paramKind.apiVersion, AbortSignal.timeout(DISCOVERY_TIMEOUT_MS));
  const resource = types.find(({ kind }) => kind === paramKind.kind);
  if (!resource) {
    const message = `its paramKind, ${paramKind.kind} of ${paramKind.apiVersion}, is not installed`;
    const cure = 'install it, or unbind the policy';
    return [{ status: severity(!optional), cause: 'absent', subject, message, cure }];
  }
  // Only the reads are required: without `watch`, the server reads each binding's parameters on every request.
  const purpose = `read the parameters of the ${subject}`;
  const reads = bindings
    .flatMap(({ spec }) => spec.paramRef ?? [])
    .map(({ name, namespace }) => ({ resource, verbs: [name ? 'get' : 'list'], namespace, name, purpose, optional }));
  const problems = accessProblems(await reviewAccess(server, reads, readTimeout()));
  if (!problems.some(({ cause }) => cause === 'denied')) return problems;
  return [deniedProblem({ resource, verbs: ['get', 'list', 'watch'], purpose, optional })];
}

async function webhooks(host: HostClient, type: ResourceType): Promise<Problem[]> {
  return (await listAll<WebhookConfiguration>(host, type))
    .flatMap((one) => compileWebhooks(one, OWN_GROUPS))
    .flatMap(({ configuration, problems, failsOpen }) =>
      compileProblems(`${type.kind} ${configuration}`, problems, !failsOpen),
    );
}

function compileProblems(subject: string, problems: readonly string[], refuses: boolean): Problem[] {
  if (problems.length === 0) return [];
  const message = `cannot be evaluated${refuses ? ', so the writes that reach it are refused' : ''}: ${problems.join('; ')}`;
  return [{ status: severity(refuses), cause: 'invalid', subject, message, cure: REWRITE }];
}
