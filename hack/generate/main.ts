import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { ControlPlane } from '../../controlplane/control-plane.js';
import { installPlatform } from '../../controlplane/platform.js';
import { generatedFiles } from './files.js';
import type { GeneratedFile } from './generated-file.js';
import { generatedPages } from './pages.js';

(await generatedFiles()).forEach(write);

const binaries = await findBinaries();
const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-apiserver-generate-'));
const plane = await ControlPlane.prepare({ directory, binaries, fsync: false });
try {
  await plane.start();
  await installPlatform(plane);
  (await generatedPages(plane)).forEach(write);
} finally {
  await plane.stop();
  fs.rmSync(directory, { recursive: true });
}

function write(file: GeneratedFile): void {
  fs.writeFileSync(file.path, file.text);
  console.log(`Wrote ${file.path}`);
}
