import { findCondition, type Condition, type KubeObject } from '../../../apis/meta/types.js';

type DataVolume = KubeObject & { status?: { phase?: string; restartCount?: number; conditions?: Condition[] } };

const MAX_RESTARTS = 3;

/** CDI retries an import from a dead URL for ever, so such a DataVolume never reaches the phase `Failed`. */
export function isFailing(volume: DataVolume): boolean {
  const { phase, restartCount = 0 } = volume.status ?? {};
  if (phase === 'Failed') return true;
  return phase !== 'Succeeded' && restartCount >= MAX_RESTARTS && findCondition(volume, 'Running')?.status === 'False';
}
