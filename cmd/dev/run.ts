import path from 'node:path';
import { messageOf } from '../../apis/meta/status.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane } from '../../controlplane/control-plane.js';
import { ownDefinitions, readManifests } from '../../controlplane/manifests.js';
import { claimDataDirectory, dataDirectoryFor, lastPort, rememberPort } from './data.js';
import { instructions } from './instructions.js';
import { setUp } from './setup.js';

export interface DevOptions {
  reset: boolean;
  /** Files or folders of CRDs and definitions, in place of ours. */
  manifests: string[];
  /** More flags for `serve`. */
  serveArgs: string[];
}

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const PARENT_POLL_MS = 250;
const isNpmStart = process.env.npm_lifecycle_event === 'start';

/** Runs a local cluster with the server in it, until a signal comes or a part of it fails. Then ends the process. */
export async function runDev(options: DevOptions): Promise<never> {
  let plane: ControlPlane | undefined;
  try {
    await Promise.race([stopRequested(), run(options, (prepared) => (plane = prepared))]);
    console.log('\nStopping');
  } catch (error) {
    console.error(`\ncozy-apiserver dev: ${messageOf(error)}`);
    process.exitCode = 1;
  }
  await plane?.stop();
  // A start that was cut short may still be waiting for something.
  process.exit();
}

async function run(options: DevOptions, onPrepared: (plane: ControlPlane) => void): Promise<never> {
  // npm runs scripts in the package's root, but the user typed the paths in their own folder.
  const cwd = (isNpmStart && process.env.INIT_CWD) || process.cwd();
  const locations = options.manifests.map((location) => path.resolve(cwd, location));
  // Read first, so that a mistyped command costs neither a download nor the data.
  const manifests = locations.length > 0 ? locations.flatMap(readManifests) : ownDefinitions();
  const directory = dataDirectoryFor(locations, process.env);

  report('Looking for etcd, kube-apiserver and kubectl');
  const binaries = await findBinaries({ report });
  claimDataDirectory(directory, options.reset);
  if (options.reset) report(`Cleared ${directory}`);

  const plane = await ControlPlane.prepare({ directory, binaries, preferredPort: lastPort(directory) });
  onPrepared(plane);
  rememberPort(directory, plane.port);
  const failure = plane.crashed.then((error) => Promise.reject(error));
  const environment = await Promise.race([failure, setUp(plane, { manifests, serveArgs: options.serveArgs, report })]);

  const { length } = environment.kinds;
  report(`Ready: serving ${length} ${length === 1 ? 'kind' : 'kinds'} of application at ${plane.url}`);
  console.log(`\n${instructions(environment)}`);
  return failure;
}

function report(step: string): void {
  console.log(`[${process.uptime().toFixed(1).padStart(5)} s] ${step}`);
}

function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    // The handlers stay: under npm one Ctrl-C arrives twice, and the second must not cut the stop short.
    for (const signal of STOP_SIGNALS) process.on(signal, () => resolve());
    // A signal sent to npm alone ends the shell between us, and never gets here.
    const parent = process.ppid;
    if (isNpmStart) setInterval(() => process.ppid !== parent && resolve(), PARENT_POLL_MS).unref();
  });
}
