import { expect } from 'chai';
import { Command } from 'commander';
import { declareFlags, readFlags, refuseGoFlags, unknownVariables } from '../../cmd/serve/parse-flags.js';
import { MAIN } from '../../controlplane/replica.js';
import { describeCommands, exitCodeOf, type Invocation } from '../../hack/compatibility/command-line.js';
import { describeMetrics, describeRoutes } from '../../hack/compatibility/routes.js';
import { releases } from './fixture.js';

function expectAllKept(released: string[], today: string[]) {
  expect(released).not.to.be.empty;
  expect(
    released.filter((line) => !today.includes(line)),
    'released, and missing today',
  ).to.deep.equal([]);
}

/** The server's settings, or why the value is refused. */
function settings(args: string[], env = {}) {
  const given = declareFlags(new Command()).exitOverride().parse(args, { from: 'user' }).opts();
  try {
    return readFlags(given, env);
  } catch (error: any) {
    return (error.cause ?? error).message;
  }
}

for (const { version, read, upgraded } of releases) {
  describe(`what version ${version} offered`, () => {
    let cluster, server;
    before(async function () {
      this.timeout(120_000);
      ({ cluster, server } = await upgraded());
    });

    it('keeps its commands and flags, with their defaults', async () => {
      expectAllKept(read('commands'), await describeCommands(MAIN));
    });

    it("reads each of the server's flags from its variable", () => {
      const flags = read('commands').flatMap((line) => /^serve --(\S+) \[?VALUE/.exec(line)?.[1] ?? []);
      expect(flags).to.include('secure-port');
      for (const flag of flags) {
        const env = { [`COZY_APISERVER_${flag.toUpperCase().replaceAll('-', '_')}`]: 'other' };
        expect(unknownVariables(env)).to.deep.equal([]);
        expect(settings([], env), flag)
          .to.deep.equal(settings([`--${flag}=other`]))
          .and.not.deep.equal(settings([]));
      }
    });

    it("accepts the Go server's flags that it ignored", () => {
      const args = read('ignored-flags');
      refuseGoFlags(args, {});
      expect(settings(args)).to.deep.equal(settings([]));
    });

    it('keeps its exit codes', async () => {
      const released = read<Invocation[]>('exit-codes');
      const today = released.map(async ({ args }) => ({
        args,
        exitCode: await exitCodeOf(MAIN, args, cluster.controlPlane.adminKubeconfig),
      }));
      expect(await Promise.all(today)).to.deep.equal(released);
    });

    it('keeps its routes, verbs and fields', async () => {
      expectAllKept(read('routes'), await describeRoutes(server));
    });

    it('keeps its metrics, with their types and labels', async () => {
      expectAllKept(read('metrics'), await describeMetrics(server));
    });
  });
}
