import { HELM_RELEASES } from '../../../apis/helm/types.js';
import type { HostClient, HostRequest } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { hostAnswered } from '../../../client/errors.js';
import { HostResource } from '../../../client/resource.js';
import { formatNames } from '../../../registry/protection/format-names.js';
import { listAll } from '../../cluster-reads.js';
import {
  FLOW_SCHEMAS,
  PRIORITY_LEVELS,
  type FlowSchema,
  type FlowSubject,
  type PriorityLevel,
} from '../../flow-control-types.js';
import type { CheckContext } from './context.js';
import { couldNotAsk, type CheckResult } from './finding.js';
import { ACCESS_REVIEWS } from './permissions.js';

const SUBJECT = "the server's priority level";
const TIMEOUT_MS = 10_000;
const MAX_NAMED = 3;
const CURE =
  "give the server's account a level of its own: apply the flow-control component of deploy/cozystack-extras.yaml, " +
  "or set the chart's flowControl.enabled; if that is done, look for a FlowSchema with a lower matchingPrecedence";

type Probe = Omit<HostRequest, 'signal'>;

/** The UIDs of the objects by which kube-apiserver classified a call. */
type Classification = { schemaUid: string; levelUid: string };

/** Checks that API Priority and Fairness puts the server's calls in a level that none of its callers is in. */
export async function checkFlowControl({ server, signal }: CheckContext): Promise<CheckResult[]> {
  try {
    const answers = await Promise.all(probes(server).map((probe) => classify(server, probe, signal)));
    const classified = answers.filter((one) => one !== undefined);
    if (classified.length === 0) {
      return [{ status: 'ok', subject: SUBJECT, message: 'none is needed, since API Priority and Fairness is off' }];
    }
    const [schemas, levels] = await Promise.all([
      listAll<FlowSchema>(server, FLOW_SCHEMAS),
      listAll<PriorityLevel>(server, PRIORITY_LEVELS),
    ]);
    const oneForEachLevel = new Map(classified.map((one) => [one.levelUid, one]));
    return [...oneForEachLevel.values()].map((one) => judge(one, schemas, levels));
  } catch (error) {
    const problem = couldNotAsk(SUBJECT, error);
    return [hostAnswered(error, 403) ? { ...problem, cause: 'denied' } : problem];
  }
}

/** A FlowSchema matches namespaced, cluster-scoped and non-resource calls by separate rules, so there is one of each. */
function probes(server: HostClient): Probe[] {
  const review = { spec: { nonResourceAttributes: { verb: 'get', path: '/version' } } };
  return [
    // The selector matches no release, so the answer is empty.
    {
      path: new HostResource(server, HELM_RELEASES).path('default'),
      query: { fieldSelector: 'metadata.name=-', resourceVersion: 0 },
    },
    { method: 'POST', path: ACCESS_REVIEWS, body: review, repeatable: true },
    { path: '/version' },
  ];
}

/** `undefined` if API Priority and Fairness is off. */
function classify(server: HostClient, probe: Probe, signal: AbortSignal): Promise<Classification | undefined> {
  return withTimeout(signal, TIMEOUT_MS, async (limit) => {
    const { headers } = (await server.open({ ...probe, signal: limit })).resume();
    const [schemaUid, levelUid] = [
      headers['x-kubernetes-pf-flowschema-uid'],
      headers['x-kubernetes-pf-prioritylevel-uid'],
    ];
    return levelUid ? { schemaUid: String(schemaUid), levelUid: String(levelUid) } : undefined;
  });
}

function judge({ schemaUid, levelUid }: Classification, schemas: FlowSchema[], levels: PriorityLevel[]): CheckResult {
  const level = levels.find(({ metadata }) => metadata.uid === levelUid);
  const matched = schemas.find(({ metadata }) => metadata.uid === schemaUid);
  if (!level || !matched) {
    return { status: 'warning', cause: 'unknown', subject: SUBJECT, message: 'it was replaced during the check' };
  }
  const subject = `priority level ${level.metadata.name}`;
  if (level.spec.type === 'Exempt')
    return { status: 'ok', subject, message: "the server's calls never wait for a seat" };

  const subjects = schemas
    .filter(({ spec }) => spec.priorityLevelConfiguration.name === level.metadata.name)
    .flatMap(({ spec }) => spec.rules ?? [])
    .flatMap((rule) => rule.subjects);
  const members = [...new Set(subjects.map(describeSubject))];
  // The server's calls land here, so a level that takes only one user takes only the server.
  if (members.length === 1 && subjects.every(isOneUser)) {
    return { status: 'ok', subject, message: "takes the server's calls, and nobody else's" };
  }
  const message =
    `the FlowSchema ${matched.metadata.name} sends the server's calls to this level, which takes ` +
    `${formatNames(members, MAX_NAMED)}, so a burst of their requests can hold the seats that the server needs to answer`;
  return { status: 'warning', cause: 'shared', subject, message, cure: CURE };
}

function describeSubject({ user, group, serviceAccount }: FlowSubject): string {
  if (serviceAccount) return `the user system:serviceaccount:${serviceAccount.namespace}:${serviceAccount.name}`;
  return user ? `the user ${user.name}` : `the group ${group?.name}`;
}

function isOneUser({ user, serviceAccount }: FlowSubject): boolean {
  const name = (user ?? serviceAccount)?.name;
  return name !== undefined && name !== '*';
}
