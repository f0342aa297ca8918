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
  /** Files or folders of CRDs and definitions, to install in place of those in examples/dev/. */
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
  // If the signal came during the start, a step of it may still be waiting and would keep the process alive.
  process.exit();
}

async function run(options: DevOptions, onPrepared: (plane: ControlPlane) => void): Promise<never> {
  // npm runs scripts in the package's root, but the user typed the paths in their own folder.
  const cwd = (isNpmStart && process.env.INIT_CWD) || process.cwd();
  const locations = options.manifests.map((location) => path.resolve(cwd, location));
  // The manifests are read first, so that a mistyped path fails before anything is downloaded or reset.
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
  const cluster = await Promise.race([failure, setUp(plane, { manifests, serveArgs: options.serveArgs, report })]);

  const { length } = cluster.kinds;
  report(`Ready: serving ${length} ${length === 1 ? 'kind' : 'kinds'} of application at ${plane.url}`);
  console.log(`\n${instructions(cluster)}`);
  return failure;
}

function report(step: string): void {
  console.log(`[${process.uptime().toFixed(1).padStart(5)} s] ${step}`);
}

function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    // Not `once`: under npm one Ctrl-C arrives twice, and the second would end the process before it has cleaned up.
    for (const signal of STOP_SIGNALS) process.on(signal, () => resolve());
    // A signal sent to npm alone ends npm's shell and never reaches this process, which only sees its parent change.
    const parent = process.ppid;
    if (isNpmStart) setInterval(() => process.ppid !== parent && resolve(), PARENT_POLL_MS).unref();
  });
}
