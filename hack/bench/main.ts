import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { messageOf } from '../../apis/meta/status.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane } from '../../controlplane/control-plane.js';
import { readCatalog } from './catalog.js';
import { drawChart } from './chart.js';
import { prepareContext } from './context.js';
import { parseOptions, type BenchOptions } from './options.js';
import { formatReport } from './report.js';
import type { Results } from './results.js';
import { runParts } from './run.js';
import { judge } from './targets.js';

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
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-bench-'));
  process.once('exit', () => fs.rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));

  progress('starting etcd and kube-apiserver');
  const binaries = { ...found, etcd: options.etcd ?? found.etcd };
  // fsync would add the same time to every contender, and so hide part of what an aggregated server costs.
  const plane = await ControlPlane.prepare({ directory, binaries, fsync: false });
  const run = async (): Promise<void> => {
    await plane.start();
    const context = await prepareContext(plane, catalog, { options, progress });
    for await (const results of runParts(context, catalog)) onResults(results);
  };
  try {
    await Promise.race([run(), plane.crashed.then((error) => Promise.reject(error))]);
  } finally {
    await plane.stop();
  }
}

/** Writes the files, and returns the report. */
function save(results: Results, folder: string): string {
  const targets = judge(results);
  const report = formatReport(results, targets);
  fs.writeFileSync(path.join(folder, 'results.json'), `${JSON.stringify({ ...results, targets }, null, 2)}\n`);
  fs.writeFileSync(path.join(folder, 'results.md'), report);
  fs.writeFileSync(path.join(folder, 'chart.svg'), drawChart(results));
  return report;
}

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => process.exit(128 + os.constants.signals[signal]));
}
try {
  const options = parseOptions(process.argv);
  let report: string | undefined;
  // What has been measured is printed even if a later part fails or the run is interrupted.
  process.once('exit', () => {
    if (report === undefined) return;
    progress(`wrote results.json, results.md and chart.svg to ${options.out}`);
    fs.writeFileSync(process.stdout.fd, `\n${report}`);
  });
  await measure(options, (results) => (report = save(results, options.out)));
  process.exit(0);
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
