import { expect } from 'chai';
import { readServerOptions } from '../../cmd/dev/server-flags.js';

describe("the server's flags in dev", () => {
  const refusals = {
    '--spec-validaton=warn': /unknown option '--spec-validaton=warn'/,
    '--history-limit': /argument missing/,
    '--history-limit=-1': /invalid value "-1" for --history-limit/,
    stray: /too many arguments/,
    '--audit-log-path=-': /--audit-log-path is not supported/,
    '--groups=core': /must include apps/,
    '--client-ca-file=/no/such/file': /--client-ca-file names \/no\/such\/file, which does not exist/,
    '--bind-address=::1': /must be one of 127.0.0.1/,
  };
  for (const [arg, error] of Object.entries(refusals)) {
    it(`refuses ${arg}`, () => expect(() => readServerOptions([arg], {})).to.throw(error));
  }

  it("takes the server's port from its flag, and not from a variable that dev's own flag would override", () => {
    const env = { COZY_APISERVER_SECURE_PORT: '9443' };
    expect(readServerOptions([], env).port).to.equal(undefined);
    expect(readServerOptions(['--secure-port=8443'], env).port).to.equal(8443);
  });
});
