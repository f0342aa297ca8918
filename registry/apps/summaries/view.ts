import {
  applicationKindOf,
  applicationNameOf,
  APPS_GROUP,
  GROUP_LABEL,
  kindSelector,
} from '../../../apis/apps/release.js';
import type { HelmRelease } from '../../../apis/helm/types.js';
import { getOwn } from '../../../apis/meta/json.js';
import { shorten } from '../../../apis/meta/shorten.js';
import { apiVersionOf, type KubeObject, type StringMap } from '../../../apis/meta/types.js';
import { callersEntries, callersFinalizers } from '../../backing/prefixed-keys.js';
import { RECORD_FORMAT } from '../../backing/records.js';
import type { View } from '../../generic/cacher/view.js';
import { fluxStatus } from '../status/flux.js';
import { readObserved } from '../status/record.js';
import { applicationState } from '../status/state.js';
import { SUMMARY_INFO } from './info.js';

/** All that summaries take from the definitions: the prefix of each served kind. A worker thread is sent this. */
export type SummarizedKinds = KubeObject & { prefixes: StringMap };

const MAX_MESSAGE_BYTES = 1024;

/** Reads the partitions that the cache keeps for the kinds anyway, so it costs nothing until it is used. */
export function summaryView({ prefixes }: SummarizedKinds): View<HelmRelease> {
  return {
    info: SUMMARY_INFO,
    partition: { name: SUMMARY_INFO.plural, members: new Set(Object.keys(prefixes).map(kindSelector)) },
    hostSelector: `${GROUP_LABEL}=${APPS_GROUP}`,
    unreadableAnnotation: RECORD_FORMAT.unreadableKey,
    backingName: (name) => name,
    nameOf: ({ metadata }) => metadata.name ?? '',
    present: (release) => toSummary(release, prefixes),
  };
}

/**
 * It has no annotations, which may hold a spec, and no owners, since nothing can delete it. It does have the finalizers:
 * an object may name it as its owner, and a Foreground delete ends only if the garbage collector finds its own there.
 */
function toSummary(release: HelmRelease, prefixes: StringMap): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp } = release.metadata;
  const labels = callersEntries(release.metadata.labels);
  const finalizers = callersFinalizers(release.metadata.finalizers);
  const metadata = { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, finalizers };
  const kind = applicationKindOf(release) ?? '';
  const flux = fluxStatus(release);
  const state = applicationState({ metadata, status: flux });
  return {
    apiVersion: apiVersionOf(SUMMARY_INFO),
    kind: SUMMARY_INFO.kind,
    metadata,
    application: { kind, name: applicationNameOf(release, getOwn(prefixes, kind) ?? '') },
    status: {
      ...state,
      message: shorten(state.message, MAX_MESSAGE_BYTES),
      version: flux.version,
      workloadsReady: readObserved(release).workloads?.status,
    },
  };
}
