import { expect } from 'chai';
import { consoleListPolicy } from '../../../registry/console/list-versions.js';

describe("the console's list policy, on an idle cluster at revision 7", () => {
  const browser = { userAgent: 'Mozilla/5.0' };
  const cases: [string, { endedIn?: string; read?: object }, { prefersHost: boolean; writes: number }][] = [
    ['leaves a plain list to memory', {}, { prefersHost: false, writes: 0 }],
    ['does not write for a browser', { read: { options: browser } }, { prefersHost: false, writes: 0 }],
    ['moves the revision after a watch was ended', { endedIn: 'a' }, { prefersHost: true, writes: 1 }],
    ['ignores a watch in another namespace', { endedIn: 'b' }, { prefersHost: false, writes: 0 }],
    ['does not write if etcd is ahead', { endedIn: 'a', read: { version: 6 } }, { prefersHost: true, writes: 0 }],
    ['moves the revision for the cacher to find', { read: { outdated: true } }, { prefersHost: false, writes: 1 }],
  ];
  for (const [behaviour, { endedIn, read }, expected] of cases) {
    it(behaviour, async () => {
      let writes = 0;
      const policy = consoleListPolicy(async () => void writes++);
      const hostIsPast = async (version: number) => 7 + writes > version;
      const asked = { namespace: 'a', version: 7, outdated: false, hostIsPast, ...read };
      if (endedIn) policy.noteWatchEnd(endedIn, asked.version);
      expect({ prefersHost: await policy.prefersHost(asked), writes }).to.eql(expected);
    });
  }
});
