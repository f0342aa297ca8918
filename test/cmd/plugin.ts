import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { packageFile } from '../../controlplane/system/package-files.js';
import type { TestCluster } from '../support/cluster.js';
import type { FaultProxy } from '../support/fault-proxy.js';
import { until } from '../support/until.js';

export const PLUGIN = packageFile('dist/cmd/kubectl-cozy.js');

const READ = ['get', 'list', 'watch'];

/** What Cozystack gives a tenant's admins, for Postgres. */
export const TENANT_ADMIN = [
  { apiGroups: ['apps.cozystack.io'], resources: ['*'], verbs: READ },
  { apiGroups: ['apps.cozystack.io'], resources: ['postgreses'], verbs: ['create', 'update', 'patch', 'delete'] },
  { apiGroups: [''], resources: ['events'], verbs: [...READ, 'delete'] },
];

/** Real kubectl with the plugin on its PATH, and a context in that namespace. With no `user`, as the administrator. */
export function kubectlIn(
  cluster: TestCluster,
  namespace: string,
  { user, via }: { user?: string; via?: FaultProxy } = {},
) {
  const plane = cluster.controlPlane;
  const folder = plane.file('plugins');
  if (fs.mkdirSync(folder, { recursive: true })) {
    const script = `#!/bin/sh\nexec '${process.execPath}' '${PLUGIN}' "$@"\n`;
    fs.writeFileSync(path.join(folder, 'kubectl-cozy'), script, { mode: 0o755 });
  }
  const token = user ? plane.token(user) : plane.adminToken;
  const env = {
    ...process.env,
    PATH: `${folder}${path.delimiter}${process.env.PATH}`,
    KUBECONFIG: plane.kubeconfig(
      `kubectl-${namespace}-${user}-${via?.port}`,
      { token },
      { namespace, server: via?.url ?? plane.url },
    ),
    KUBECACHEDIR: plane.file('cache', namespace),
  };

  /** Resolves when the command has ended. `says` waits for its progress. */
  return (command: string, ...args: string[]) => {
    const child = spawn(plane.binaries.kubectl, [...command.split(' '), ...args], { env, timeout: 120_000 });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) child[stream].on('data', (chunk) => (output[stream] += chunk));
    const says = (text: string) =>
      until(`"${text}"`, () => output.stderr.includes(text) || Promise.reject(new Error(output.stderr)));
    return Object.assign(
      once(child, 'close').then(([status]) => ({ status, ...output })),
      { child, says },
    );
  };
}
