import { KeyLock } from '../../../client/concurrency/key-lock.js';
import { workerImage } from '../../registry/apps/fixture.js';
import type { TestCluster } from '../../support/cluster.js';
import { until } from '../../support/until.js';
import type { Random } from './random.js';

export const SECRET = '/api/v1/namespaces/cozy-system/secrets/cozystack-values';

let images = 0;
/** Without turns, a change of the image would mend broken values before their time. */
const turns = new KeyLock();

/** Values with an image that no earlier ones had. */
export const nextValues = () => workerImage(`image-${++images}.example.com`);

/** The image that a text names, be it a URL or the Secret as etcd stores it. */
export const imageIn = (text = '') => /image-\d+\.example\.com/.exec(text)?.[0];

/** Changes the image several times in the short life of a pool, so that many refreshes have something to take. */
export async function keepChangingImage(cluster: TestCluster, random: Random, signal: AbortSignal) {
  while (!signal.aborted) {
    await turns.hold(SECRET, () => setValues(cluster, nextValues()));
    await random.pause(100, 500);
  }
}

export function breakValues(cluster: TestCluster, random: Random) {
  return turns.hold(SECRET, async () => {
    await setValues(cluster, '_cluster: [');
    await random.pause(250, 1000);
    await setValues(cluster, nextValues());
  });
}

/** In one step: with no Secret at all, a pool rightly gets no defaults. */
function setValues({ admin }: TestCluster, text: string) {
  return until('the Secret to change', () => admin.must('patch', SECRET, { stringData: { 'values.yaml': text } }), 120);
}
