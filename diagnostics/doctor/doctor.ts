import { setMaxListeners } from 'node:events';
import { APPS_GROUP } from '../../apis/apps/release.js';
import type { HostClient } from '../../client/client.js';
import { formatReport, reportOf } from '../../cmd/doctor.js';
import type { InspectOptions } from '../../cmd/inspect.js';
import type { ServeFlags } from '../../cmd/serve/flags.js';
import { readFlags } from '../../cmd/serve/parse-flags.js';
import { connect, findCredentials, readDefinitions, readTimeout } from '../cluster-reads.js';
import { checkAdmission } from './checks/admission.js';
import { checkApiServices } from './checks/api-services.js';
import { checkApplications, checkPoolDefaults } from './checks/applications.js';
import { checkCriticalResources } from './checks/critical-resources.js';
import { checkDefinitions } from './checks/definitions.js';
import { checkDeployment } from './checks/deployment.js';
import { couldNotAsk, type Finding } from './checks/finding.js';
import { runPreflight } from './preflight.js';
import { standaloneKinds } from './stores.js';

export interface DoctorOptions extends InspectOptions {
  as?: string;
  asGroup?: string[];
  groups?: string[];
  criticalResources?: string[];
}

interface Identities {
  /** The kubeconfig's own user, who looks at how the cluster is set up. */
  operator: HostClient;
  /** The account whose rights are in question: it does what the server would do. */
  server: HostClient;
  account: string | undefined;
}

/** Resolves to the exit code: 1 if some request would fail. */
export async function runDoctor(options: DoctorOptions): Promise<number> {
  const { kubeconfig, output, as, asGroup, groups, criticalResources } = options;
  if (asGroup && !as) throw new Error('--as-group needs --as');
  const flags = readFlags({ groups, criticalResources }, process.env);
  const credentials = await findCredentials(kubeconfig);
  const operator = await connect(credentials);
  const impersonation = { 'impersonate-user': as, ...(asGroup && { 'impersonate-group': asGroup }) };
  const server = as ? await connect(credentials, impersonation) : operator;
  const account = as || (await whoIs(server));

  const report = reportOf(credentials.server.origin, account, await examine({ operator, server, account }, flags));
  process.stdout.write(`${output === 'json' ? JSON.stringify(report, null, 2) : formatReport(report)}\n`);
  return report.failures ? 1 : 0;
}

async function examine({ operator, server, account }: Identities, flags: ServeFlags): Promise<Finding[]> {
  const unseen: Finding[] = [];
  const definitions = await readDefinitions(operator, flags).catch((error: unknown) => {
    unseen.push({ check: 'definitions', ...couldNotAsk('ApplicationDefinitions', error) });
  });
  const kinds = standaloneKinds(server, definitions?.served ?? [], flags);
  // Each check sets time limits of its own, and all of them listen to this signal at once.
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  const preflight = await runPreflight(server, flags, kinds, signal);
  const routing = await checkApiServices(operator, flags.groups);
  const findings = [
    ...preflight.findings,
    ...routing.findings,
    ...(await checkDeployment(operator, routing.services, account)),
    ...(await checkAdmission(operator, server)),
    ...(flags.criticalResources ? await checkCriticalResources(operator, server) : []),
    ...unseen,
  ];
  if (!definitions || !flags.groups.includes(APPS_GROUP)) return findings;
  return [
    ...findings,
    ...checkDefinitions(definitions),
    ...(await checkPoolDefaults(operator, definitions.served)),
    ...(await checkApplications(operator, definitions.served)),
  ];
}

/** Only for the report's heading, so a cluster that will not say is no obstacle. */
async function whoIs(host: HostClient): Promise<string | undefined> {
  type Review = { status?: { userInfo?: { username?: string } } };
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  const review = await host.request<Review>({ method: 'POST', path, body: {}, signal: readTimeout() }).catch(() => {});
  return review?.status?.userInfo?.username;
}
