import { TAP_ANNOTATIONS, type OciRepository } from '../../../apis/core/taps.js';
import { findCondition } from '../../../apis/meta/types.js';

export const CONNECTING = 'connecting: waiting for the artifact to be pulled';
const DISCONNECTING = 'disconnecting: waiting for the source to be removed';

const URLS = /(?:oci|https?|ssh):\/\/[^\s"']+/gi;
const NAMES = /\w+(?:[.-]+\w+)*/g;

/** Why a source has no PackageSource. */
export function pendingMessage(source: OciRepository): string {
  const { annotations, deletionTimestamp } = source.metadata;
  if (deletionTimestamp) return DISCONNECTING;
  const error = annotations?.[TAP_ANNOTATIONS.error];
  return error ? redacted(error, source) : (pullFailure(source) ?? CONNECTING);
}

/** Gives only the condition's reason. Flux's message quotes the URL and the Secret, in too many forms to remove. */
function pullFailure(source: OciRepository): string | undefined {
  const ready = findCondition(source, 'Ready');
  if (ready?.status !== 'False') return undefined;
  const { generation = 0, namespace, name } = source.metadata;
  // A repeated create may have corrected what failed.
  if ((ready.observedGeneration ?? generation) < generation) return undefined;
  const reason = ready.reason ? ` (${ready.reason})` : '';
  return `the pull failed${reason}; the OCIRepository ${namespace}/${name} says why`;
}

/** Another program's text, without any URL, and without the source's repository and the name of its Secret. */
export function redacted(text: string, source?: OciRepository): string {
  const { url, secretRef } = source?.spec ?? {};
  const repository = url?.replace('oci://', '');
  const withoutUrls = text.replace(URLS, '<url>');
  return (repository ? withoutUrls.replaceAll(repository, '<url>') : withoutUrls).replace(NAMES, (name) =>
    name === secretRef?.name ? '<secret>' : name,
  );
}
