import { setFlagsFromString } from 'node:v8';
import { toMilliseconds } from '../../apis/meta/duration.js';
import { ServingCertificate } from '../../apiserver/serving/certificate.js';
import { Listener } from '../../apiserver/serving/listener.js';
import { IN_POD, type ServeFlags } from './flags.js';

/** Left alone, V8 lets garbage grow to three times the live heap before it collects. */
const HEAP_GROWTH = '--heap-growing-percent=30';

/** Binds the port, and only then loads the rest of the program. Resolves to the exit code. */
export async function serve(flags: ServeFlags): Promise<number> {
  // Said before the port is bound or a certificate is written: this is what a newcomer's first try looks like.
  if (!flags.kubeconfig && !IN_POD) {
    throw new Error('not running in a cluster: give --kubeconfig, or try "cozy-apiserver dev"');
  }
  setFlagsFromString(HEAP_GROWTH);
  const terminated = terminationSignal();
  const certificate =
    flags.tlsCertFile && flags.tlsPrivateKeyFile
      ? await ServingCertificate.fromFiles(flags.tlsCertFile, flags.tlsPrivateKeyFile)
      : await ServingCertificate.selfSigned(flags.certDir, flags.bindAddress);
  const listener = new Listener(certificate, {
    minVersion: flags.tlsMinVersion === 'VersionTLS13' ? 'TLSv1.3' : 'TLSv1.2',
    ciphers: flags.tlsCipherSuites?.join(':') || undefined,
    requestTimeoutMs: toMilliseconds(flags.requestTimeout),
  });
  await listener.listen(flags.bindAddress, flags.securePort);

  const { runServer } = await import('./server.js');
  return runServer({ flags, listener, certificate, terminated });
}

/** Resolves on the first SIGTERM or SIGINT. A second one ends the process at once. */
function terminationSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    let received = false;
    const onSignal = (signal: NodeJS.Signals): void => {
      if (received) process.exit(1);
      received = true;
      resolve(signal);
    };
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  });
}
