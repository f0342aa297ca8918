// The built server with one faulty part, which the first argument names. The others are the flags of `serve`.
import { Command } from 'commander';
import { HostClient } from '../../../dist/client/client.js';
import { HostError, HostUnreachable } from '../../../dist/client/errors.js';
import { declareFlags, readFlags } from '../../../dist/cmd/serve/parse-flags.js';
import { serve } from '../../../dist/cmd/serve/run.js';
import { PlatformValues, readPlatformValues } from '../../../dist/registry/apps/platform-defaults/values.js';
import { WatchCache } from '../../../dist/registry/generic/cacher/watch-cache.js';

const isRelease = ({ path }) => path.includes('/helmreleases');

/** A client whose calls about HelmReleases go through `intercept`. */
const faultyClient = (intercept) => ({
  HostClient: class extends HostClient {
    request(request) {
      const send = (changed) => super.request(changed);
      return isRelease(request) ? intercept(request, send) : send(request);
    }
  },
});

/** Throws for a broken Secret too, which the real reader leaves to the first use of the values. */
const readAndParse = (...call) => readPlatformValues(...call).then((values) => values.cluster && values);

let firstValues;

const FAULTY_PARTS = {
  'blind-update': faultyClient(async (request, send) => {
    if (request.method !== 'PUT') return send(request);
    const { resourceVersion } = (await send({ path: request.path, signal: request.signal })).metadata;
    return send({ ...request, body: { ...request.body, metadata: { ...request.body.metadata, resourceVersion } } });
  }),

  'lost-reply-as-unsent': faultyClient((request, send) =>
    send(request).catch((error) => {
      throw error instanceof HostUnreachable ? new HostUnreachable(request.path, error.why, false) : error;
    }),
  ),

  'unreachable-as-missing': faultyClient((request, send) =>
    send(request).catch((error) => {
      if (request.method || request.query?.limit || !(error instanceof HostUnreachable)) throw error;
      throw new HostError(request.path, 404, { kind: 'Status', details: { name: request.path.split('/').at(-1) } });
    }),
  ),

  'unreadable-values-as-empty': {
    readPlatformValues: (...call) => readAndParse(...call).catch(() => new PlatformValues()),
  },

  'values-read-once': {
    readPlatformValues: async (...call) => (firstValues ??= await readAndParse(...call)),
  },

  'watch-survives-relist': {
    WatchCache: class extends WatchCache {
      survivesRelist() {
        return true;
      }
    },
  },
};

const command = declareFlags(new Command()).argument('<mutant>').parse();
const parts = FAULTY_PARTS[command.args[0]] ?? command.error(`no mutant is called ${command.args[0]}`);
const flags = readFlags(command.opts(), process.env);
process.exit(await serve(flags, '0.0.0', parts));
