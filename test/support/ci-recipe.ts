import { tokensOf } from '../docs/pages.js';

/** The script that the guide to CI tells its reader to save. Its argument is the file of a manifest. */
export function kubectlRecipe() {
  for (const token of tokensOf('docs/ci.md'))
    if (token.type === 'code' && token.text.startsWith('# deploy.sh\n')) return token.text as string;
  throw new Error('docs/ci.md has no code block that starts with "# deploy.sh"');
}
