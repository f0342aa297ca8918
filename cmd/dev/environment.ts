import fs from 'node:fs';
import path from 'node:path';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { LOOPBACK } from '../../controlplane/ports.js';
import { MAIN } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { shellWord } from '../../diagnostics/shell-word.js';
import type { DevCluster } from './instructions.js';

const OWN_PROGRAMS = { 'cozy-apiserver': MAIN, 'kubectl-cozy': packageFile('dist/cmd/kubectl-cozy.js') };

/** Returns the folders for `PATH`: kubectl's, and one with this package's programs, which a checkout has not installed. */
export function installPrograms(plane: ControlPlane): string {
  const folder = plane.file('bin');
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, entry] of Object.entries(OWN_PROGRAMS)) {
    const script = `#!/bin/sh\nexec ${shellWord(process.execPath)} ${shellWord(entry)} "$@"\n`;
    fs.writeFileSync(path.join(folder, name), script, { mode: 0o755 });
  }
  return [path.dirname(plane.binaries.kubectl), folder].join(path.delimiter);
}

/** The environment of the command of `--run`. */
export function commandEnvironment(cluster: DevCluster, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { plane, kubeconfig, tenantTokenFile, programFolders } = cluster;
  // Unlike kubectl, curl sends even a request for loopback to the proxy.
  const exempt = env.no_proxy || env.NO_PROXY;
  const noProxy = exempt === '*' ? exempt : [exempt, LOOPBACK].filter(Boolean).join();
  return {
    ...env,
    KUBECONFIG: kubeconfig,
    API_SERVER: plane.url,
    TOKEN: fs.readFileSync(tenantTokenFile, 'utf8'),
    CA_FILE: plane.pki.ca.certFile,
    PATH: [programFolders, env.PATH].filter(Boolean).join(path.delimiter),
    // kubectl caches discovery by port, and another run may have served other kinds on this one.
    KUBECACHEDIR: plane.file('kubectl-cache'),
    no_proxy: noProxy,
    NO_PROXY: noProxy,
  };
}
