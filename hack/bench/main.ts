import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { messageOf } from '../../apis/meta/status.js';
import { findBinaries, type Binaries } from '../../controlplane/binaries/find.js';
import { ControlPlane } from '../../controlplane/control-plane.js';
import { exitCodeFor } from '../../controlplane/system/shell-command.js';
import { readCatalog } from './catalog.js';
import { drawChart } from './chart.js';
import { prepareContext } from './context.js';
import { parseOptions, type BenchOptions } from './options.js';
import { formatReport } from './report.js';
import { emptyResults, type Results } from './results.js';
import { runParts } from './run.js';
import { describeSetup } from './setup.js';
import { judge } from './targets.js';
import { measureTenants } from './tenants.js';

function progress(step: string): void {
  console.error(`[${process.uptime().toFixed(0).padStart(4)} s] ${step}`);
}

async function measure(options: BenchOptions, onResults: (results: Results) => void): Promise<void> {
  for (const program of [options.peer, options.etcd]) {
    if (program !== undefined) fs.accessSync(program, fs.constants.X_OK);
  }
  const catalog = readCatalog(options.manifests);
  fs.mkdirSync(options.out, { recursive: true });
  const found = await findBinaries();
  const binaries = { ...found, etcd: options.etcd ?? found.etcd };

  let compared: Results | undefined;
  if (options.parts.size > 0) {
    await withControlPlane(binaries, async (plane) => {
      const context = await prepareContext(plane, catalog, { options, progress });
      const run = async (): Promise<void> => {
        for await (compared of runParts(context, catalog)) onResults(compared);
      };
      await unlessCrashed(run(), [context.servers]);
    });
  }
  if (options.tenantRows.length > 0) {
    // A cluster of its own keeps the other parts' applications out of its memory figures.
    await withControlPlane(binaries, async (plane) => {
      const results = compared ?? emptyResults(await describeSetup(plane, options));
      if (options.tenantLoad !== 100) results.notes.push(`The first tenant sent ${options.tenantLoad}% of its load.`);
      for await (const row of measureTenants(plane, catalog, options, progress)) {
        (results.tenants ??= []).push(row);
        onResults(results);
      }
    });
  }
}

async function withControlPlane(binaries: Binaries, work: (plane: ControlPlane) => Promise<void>): Promise<void> {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-bench-'));
  process.once('exit', () => fs.rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  progress('starting etcd and kube-apiserver');
  // fsync would add the same time to every contender, and so hide part of what an aggregated server costs.
  const plane = await ControlPlane.prepare({ directory, binaries, fsync: false });
  try {
    await plane.start();
    await unlessCrashed(work(plane), [plane.etcd, plane.apiserver]);
  } finally {
    await plane.stop();
  }
}

function unlessCrashed(work: Promise<void>, processes: ({ crashed: Promise<Error> } | undefined)[]): Promise<void> {
  const crashes = processes.flatMap((one) => one?.crashed.then((error) => Promise.reject(error)) ?? []);
  return Promise.race([work, ...crashes]);
}

/** Writes the files, and returns the report. */
function save(results: Results, folder: string): string {
  const targets = judge(results);
  const report = formatReport(results, targets);
  fs.writeFileSync(path.join(folder, 'results.json'), `${JSON.stringify({ ...results, targets }, null, 2)}\n`);
  fs.writeFileSync(path.join(folder, 'results.md'), report);
  if (Object.keys(results.rows).length > 0) fs.writeFileSync(path.join(folder, 'chart.svg'), drawChart(results));
  return report;
}

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => process.exit(exitCodeFor(signal)));
}
try {
  const options = parseOptions(process.argv);
  let report: string | undefined;
  // What has been measured is printed even if a later part fails or the run is interrupted.
  process.once('exit', () => {
    if (report === undefined) return;
    progress(`wrote the results to ${options.out}`);
    fs.writeFileSync(process.stdout.fd, `\n${report}`);
  });
  await measure(options, (results) => (report = save(results, options.out)));
  process.exit(0);
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
