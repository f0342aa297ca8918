import type { ControlPlane } from '../../controlplane/control-plane.js';
import { SIMULATE_ANNOTATION } from '../../controlplane/flux/outcome.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { shellWord } from '../../diagnostics/shell-word.js';
import { TENANT } from './tenant.js';

export interface ServedKind {
  kind: string;
  plural: string;
  /** Starts the names of this kind's HelmReleases. */
  prefix: string;
}

export interface DevCluster {
  plane: ControlPlane;
  kubeconfig: string;
  tenantTokenFile: string;
  /** What `PATH` needs for kubectl and this package's programs. */
  programFolders: string;
  kinds: ServedKind[];
}

/** The name in examples/dev/pool.yaml. */
const POOL = 'demo-workers';

const NO_FLUX = 'No Flux runs here, so nothing is installed, and nothing turns Ready without --simulate-flux.';
const SIMULATED_FLUX =
  'Flux is simulated: applications turn Ready after a moment, but nothing is installed.\n' +
  `To make one fail or stall, annotate it with ${SIMULATE_ANNOTATION}=fail or ${SIMULATE_ANNOTATION}=stall.`;

/** The text that `dev` prints when it is ready. Every indented line is a command that still works after a restart. */
export function instructions(cluster: DevCluster, { simulateFlux }: { simulateFlux?: boolean }): string {
  const { plane, kubeconfig, programFolders, kinds } = cluster;
  const pool = kinds.find(({ kind }) => kind === 'KubernetesNodes');
  const posted = kinds.find(({ kind }) => kind === 'Postgres') ?? kinds[0];
  const paragraphs = [
    section('In another terminal, point kubectl at this cluster:', [
      `export KUBECONFIG=${shellWord(kubeconfig)}`,
      `export PATH=${shellWord(programFolders)}:"$PATH"`,
    ]),
    pool
      ? section("Create a pool of nodes, and see its HelmRelease with the platform's defaults filled in:", [
          `kubectl apply -f ${shellWord(packageFile('examples/dev/pool.yaml'))}`,
          `kubectl get kubernetesnodes ${POOL}`,
          `kubectl get helmrelease ${pool.prefix}${POOL} -o yaml`,
        ])
      : section('See the kinds that are served:', ['kubectl api-resources --categories=cozy']),
    posted &&
      section(`Create a ${posted.kind} over HTTP, with the token of the tenant ${TENANT}:`, curl(cluster, posted)),
    simulateFlux ? SIMULATED_FLUX : NO_FLUX,
    `Data and logs are in ${plane.directory}\nCtrl-C stops everything. The data stays until you start with --reset.`,
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

function curl({ plane, tenantTokenFile }: DevCluster, { kind, plural }: ServedKind): string[] {
  const body = { apiVersion: 'apps.cozystack.io/v1alpha1', kind, metadata: { generateName: 'demo-' }, spec: {} };
  return [
    `curl -sS --noproxy '*' --cacert ${shellWord(plane.pki.ca.certFile)} \\`,
    `  -H "Authorization: Bearer $(cat ${shellWord(tenantTokenFile)})" \\`,
    `  -H 'Content-Type: application/json' \\`,
    `  -d ${shellWord(JSON.stringify(body))} \\`,
    `  ${shellWord(`${plane.url}/apis/${body.apiVersion}/namespaces/${TENANT}/${plural}`)}`,
  ];
}

function section(title: string, commands: string[]): string {
  return [title, '', ...commands.map((command) => `  ${command}`)].join('\n');
}
