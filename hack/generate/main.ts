import fs from 'node:fs';
import { generatedFiles } from './files.js';

for (const { path, text } of await generatedFiles()) {
  fs.writeFileSync(path, text);
  console.log(`Wrote ${path}`);
}
