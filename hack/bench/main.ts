import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { messageOf } from '../../apis/meta/status.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane } from '../../controlplane/control-plane.js';
import { readCatalog } from './catalog.js';
import { drawChart } from './chart.js';
import { parseOptions, type BenchOptions } from './options.js';
import { formatReport } from './report.js';
import type { Results } from './results.js';
import { runParts } from './run.js';
import { prepareStage } from './stage.js';
import { judge } from './targets.js';

function progress(step: string): void {
  console.error(`[${process.uptime().toFixed(0).padStart(4)} s] ${step}`);
}

async function measure(options: BenchOptions, keep: (results: Results) => void): Promise<void> {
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
  // A wait for the disk would be the same for all, and so would hide part of what an aggregated server costs.
  const plane = await ControlPlane.prepare({ directory, binaries, fsync: false });
  const run = async (): Promise<void> => {
    await plane.start();
    const stage = await prepareStage(plane, catalog, { options, progress });
    for await (const results of runParts(stage, catalog)) keep(results);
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

/** What has been measured is kept, even if a later part fails or the run is interrupted. */
async function bench(options: BenchOptions): Promise<void> {
  let report: string | undefined;
  process.once('exit', () => {
    if (report === undefined) return;
    progress(`wrote results.json, results.md and chart.svg to ${options.out}`);
    fs.writeFileSync(process.stdout.fd, `\n${report}`);
  });
  await measure(options, (results) => (report = save(results, options.out)));
}

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => process.exit(128 + os.constants.signals[signal]));
}
try {
  await bench(parseOptions(process.argv));
  process.exit(0);
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(1);
}
