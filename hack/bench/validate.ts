import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { encodeYaml } from '../../apis/codec/yaml-codec.js';
import { MAIN } from '../../controlplane/replica.js';
import { cycle } from './application.js';
import type { Catalog } from './catalog.js';
import { percentile, type ValidateTimes } from './results.js';

export const MANY_MANIFESTS = 1000;

/** Times the whole command `validate`, on one manifest and on a folder of many. Each is a YAML file made from a sample. */
export function timeValidate({ manifests, samples }: Catalog, runs: number): ValidateTimes {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-bench-'));
  const [platform, apps] = [path.join(directory, 'platform.yaml'), path.join(directory, 'apps')];
  const median = (target: string): number => {
    const times = Array.from({ length: runs }, () => {
      const start = performance.now();
      execFileSync(process.execPath, [MAIN, 'validate', target, '--platform', platform], { maxBuffer: Infinity });
      return performance.now() - start;
    });
    return percentile(times, 0.5);
  };
  try {
    const items = manifests.map(({ object }) => object).filter(({ kind }) => kind !== 'CustomResourceDefinition');
    fs.writeFileSync(platform, encodeYaml({ apiVersion: 'v1', kind: 'List', items }));
    fs.mkdirSync(apps);
    for (let index = 0; index < MANY_MANIFESTS; index++) {
      const { kind, spec } = cycle(samples, index);
      const manifest = {
        apiVersion: `${APPS_GROUP}/${APPS_VERSION}`,
        kind: kind.kind,
        metadata: { name: `a${index}` },
        spec,
      };
      fs.writeFileSync(path.join(apps, `a${index}.yaml`), encodeYaml(manifest));
    }
    return { oneMs: median(path.join(apps, 'a0.yaml')), manyMs: median(apps) };
  } finally {
    fs.rmSync(directory, { recursive: true });
  }
}
