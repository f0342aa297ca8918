import { nonEmpty } from '../../apis/meta/json.js';
import { callersFinalizers, withCallersFinalizers } from '../backing/prefixed-keys.js';

/** Cozystack's controller adds this to the policy, and removes it once the group's pods have lost their label. */
const MEMBERSHIP = 'sdn.cozystack.io/securitygroup-membership';

/** A finalizer without our prefix is the controller's, or a caller's that Cozystack's Go server stored. */
function isPlain(finalizer: string): boolean {
  return !callersFinalizers([finalizer]);
}

export function shownFinalizers(stored: readonly string[] = []): string[] | undefined {
  return nonEmpty([...new Set(stored.flatMap((one) => callersFinalizers([one]) ?? one))]);
}

/** A caller can neither add nor remove the controller's finalizer. */
export function acceptedFinalizers(wanted: string[] = [], current: readonly string[] = []): string[] | undefined {
  if (!current.includes(MEMBERSHIP)) return nonEmpty(wanted.filter((one) => one !== MEMBERSHIP));
  return wanted.includes(MEMBERSHIP) ? wanted : [...wanted, MEMBERSHIP];
}

/** New ones get the prefix. A plain one stays as it is, for as long as it is wanted. */
export function storedFinalizers(stored: readonly string[] = [], wanted: readonly string[] = []): string[] | undefined {
  const stillWanted = new Set(wanted);
  const kept = stored.filter((one) => !isPlain(one) || stillWanted.has(one));
  const plain = new Set(kept.filter(isPlain));
  return withCallersFinalizers(
    kept,
    wanted.filter((one) => !plain.has(one)),
  );
}
