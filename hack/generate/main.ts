import fs from 'node:fs';
import { generatedFiles } from './generate/files.js';

for (const { path, text } of await generatedFiles()) {
  fs.writeFileSync(path, text);
  console.log(`Wrote ${path}`);
}
