import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { packageFile } from '../../controlplane/system/package-files.js';
import { workspace } from '../cmd/offline/workspace.js';
import { downloadFirst } from '../support/downloads.js';
import { run } from '../support/run.js';
import { MAIN } from '../cmd/cli.js';
import { GUIDES, pagesIn } from './pages.js';
import { matches, outputsOf, scriptOf, storyOf } from './story.js';

const binaries = downloadFirst(findBinaries);

describe("the manual's commands", function () {
  this.timeout(180_000);

  for (const page of [...GUIDES, ...pagesIn('docs/reference')]) {
    const { steps, others } = storyOf(page);

    if (others.length) {
      it(`that need more than dev are valid shell in ${page}`, async () => {
        for (const input of others) expect(await run('bash', ['-n'], { input }), input).to.include({ status: 0 });
      });
    }

    if (steps.every(({ commands }) => commands.endsWith('END_OF_FILE'))) continue;
    it(`work on dev, and print what is shown in ${page}`, async () => {
      await binaries();
      const { folder } = workspace({ 'story.sh': scriptOf(steps) });
      // A copy, since a story may edit the examples.
      for (const name of ['examples', 'deploy'])
        fs.cpSync(packageFile(name), path.join(folder, name), { recursive: true });
      const args = [MAIN, 'dev', '--simulate-flux', '--run', 'bash story.sh'];
      const { status, stdout, stderr } = await run(process.execPath, args, { cwd: folder });
      const outputs = outputsOf(stdout);
      const wrong = steps.flatMap(({ commands, output }, i) =>
        i < outputs.length - 1 && output !== undefined && !matches(output, outputs[i]!)
          ? `${commands}\n--- prints:\n${outputs[i]}--- and the page shows:\n${output}`
          : [],
      );
      if (status !== 0) wrong.push(`${steps[outputs.length - 1]?.commands}\n--- fails:\n${outputs.at(-1)}${stderr}`);
      expect(wrong.length, `\n${wrong.join('\n\n')}\n`).to.equal(0);
      expect(outputs).to.have.length(steps.length + 1);
    });
  }
});
