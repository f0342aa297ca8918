import path from 'node:path';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane, type ControlPlaneOptions } from '../../controlplane/control-plane.js';
import { simulateFlux } from '../../controlplane/flux/simulator.js';
import { ownDefinitions, readManifests } from '../../controlplane/manifests.js';
import { requireFreePort } from '../../controlplane/ports.js';
import { unknownVariables } from '../serve/parse-flags.js';
import { claimDataDirectory, dataDirectoryFor, lastPort, rememberPort, throwAwayDirectory } from './data.js';
import type { DevCluster } from './instructions.js';
import { readServerOptions, type ServerOptions } from './server-flags.js';
import { setUp } from './setup.js';

export interface StartOptions {
  reset?: boolean;
  /** Files or folders of CRDs and definitions, to install in place of those in examples/dev/. */
  manifests?: string[];
  /** kube-apiserver's port. */
  port?: number;
  simulateFlux?: boolean;
  /** More flags for `serve`. */
  serveArgs: string[];
}

export interface StartContext {
  /** The folder in which the user typed the paths. */
  cwd: string;
  /** Whether to use new data that goes when this process ends, and leave the lasting data alone. */
  throwAway: boolean;
  report: (step: string) => void;
  /** Gets the control plane before anything runs, so that a start can be stopped halfway. */
  onPrepared: (plane: ControlPlane) => void;
  /** Ends the work that goes on in this process. */
  signal: AbortSignal;
}

/** Starts a local cluster with the server in it. */
export async function startCluster(options: StartOptions, context: StartContext): Promise<DevCluster> {
  const { report } = context;
  // All input is checked first, so that a mistake fails before anything is downloaded or reset.
  const server = readServerOptions(options.serveArgs, process.env);
  await checkPorts(options.port, server);
  const locations = (options.manifests ?? []).map((location) => path.resolve(context.cwd, location));
  const manifests = locations.length > 0 ? locations.flatMap(readManifests) : ownDefinitions();
  for (const variable of unknownVariables(process.env)) report(`Warning: ${variable} names no flag of the server`);

  report('Looking for etcd, kube-apiserver and kubectl');
  const binaries = await findBinaries({ report });
  const data = context.throwAway
    ? { directory: throwAwayDirectory(), fsync: false }
    : lastingData(locations, options, report);
  const plane = await ControlPlane.prepare({ ...data, binaries, port: options.port });
  context.onPrepared(plane);
  rememberPort(plane.directory, plane.port);

  const cluster = await setUp(plane, { manifests, server, report });
  if (options.simulateFlux) await simulateFlux(plane, context.signal);
  const { length } = cluster.kinds;
  report(`Ready: serving ${length} ${length === 1 ? 'kind' : 'kinds'} of application at ${plane.url}`);
  return cluster;
}

async function checkPorts(port: number | undefined, server: ServerOptions): Promise<void> {
  if (port && port === server.port) throw new Error("--port is kube-apiserver's, so --secure-port must be another");
  if (port) await requireFreePort(port, '--port');
  if (server.port) await requireFreePort(server.port, '--secure-port');
}

function lastingData(
  locations: string[],
  { reset = false }: StartOptions,
  report: StartContext['report'],
): Pick<ControlPlaneOptions, 'directory' | 'preferredPort'> {
  const directory = dataDirectoryFor(locations, process.env);
  claimDataDirectory(directory, reset);
  if (reset) report(`Cleared ${directory}`);
  return { directory, preferredPort: lastPort(directory) };
}
