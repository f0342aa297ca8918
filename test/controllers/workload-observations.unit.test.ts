import { expect } from 'chai';
import { UNHEALTHY_SINCE, unhealthySince } from '../../controllers/workload-status/observations.js';
import { STATUS_RECORD } from '../../registry/apps/status/record.js';

describe('the start of an outage, on a release that has one marked', () => {
  const outage = { status: 'False', reason: 'Down', message: 'no replica runs' };

  function sinceAfter(status: string) {
    const record = JSON.stringify({ uid: 'u', workloads: { status, reason: 'Earlier', message: 'earlier' } });
    const annotations = { [STATUS_RECORD]: record, [UNHEALTHY_SINCE]: '5' };
    return unhealthySince({ metadata: { name: 'a', uid: 'u', resourceVersion: '9', annotations } }, outage, false);
  }

  it('stays while only the message changes', () => {
    expect(sinceAfter('False')).to.equal('5');
  });

  it('moves if an older server has recorded a recovery and left the mark', () => {
    expect(sinceAfter('True')).to.equal('9');
  });
});
