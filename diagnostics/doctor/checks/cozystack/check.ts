import { objectKey } from '../../../../apis/meta/types.js';
import type { HostClient } from '../../../../client/client.js';
import { hostAnswered } from '../../../../client/errors.js';
import { HostResource } from '../../../../client/resource.js';
import { readTimeout } from '../../../cluster-reads.js';
import type { DoctorContext } from '../context.js';
import { couldNotAsk, type CheckResult } from '../finding.js';
import { VERSION_SOURCES, type Version, type VersionSource } from './sources.js';

/** The newest Cozystack that this server was tested for. docs/switching.md says what was run, and what only read. */
const TESTED = { major: 1, minor: 7, migration: 61 };

/** The migration at which each release stands. Its patch releases share it. */
const RELEASE_AT_MIGRATION = new Map([
  [46, '1.5'],
  [54, '1.6'],
  [61, '1.7'],
]);

const SUBJECT = 'Cozystack';

/** What one source gave: a version, or none. `text` says which, for the report. */
interface Reading {
  text: string;
  version?: Version;
  unanswered?: boolean;
}

/**
 * Says which Cozystack runs. One source that shows a newer one is enough for a warning: an upgrade does not change them
 * all at once, and a build from Cozystack's main branch carries an old tag.
 */
export async function checkCozystack({ operator }: DoctorContext): Promise<CheckResult[]> {
  const readings = await Promise.all(VERSION_SOURCES.map((source) => read(operator, source)));
  const versions = readings.flatMap(({ version }) => version ?? []);
  const [best] = versions;
  const evidence = readings
    .filter(({ version, unanswered }) => !best || version || unanswered)
    .map(({ text }) => text)
    .join('; ');
  const tested = `${TESTED.major}.${TESTED.minor}`;

  if (!best) {
    const cause = readings.some(({ unanswered }) => unanswered) ? 'unknown' : 'absent';
    const message = `its version was not found (${evidence})`;
    const cure = `make sure yourself that it is no newer than ${tested}`;
    return [{ status: 'warning', cause, subject: SUBJECT, message, cure }];
  }
  const newer = versions.find(isNewerThanTested);
  if (!newer) return [{ status: 'ok', subject: SUBJECT, message: `found ${nameOf(best)} (${evidence})` }];
  const message = `found ${newer.text}, which is newer than the supported ${tested}, migration ${TESTED.migration} (${evidence})`;
  const cure = "use a cozy-apiserver that was tested for it, or Cozystack's own server";
  return [{ status: 'warning', cause: 'unknown', subject: SUBJECT, message, cure }];
}

async function read(host: HostClient, source: VersionSource): Promise<Reading> {
  const { type, namespace, name } = source;
  const place = `the ${type.kind} ${objectKey(source)}`;
  try {
    const object = await new HostResource(host, type).get(namespace, name, { signal: readTimeout() });
    if (!object) return { text: `${place} is missing` };
    const version = source.versionOf(object);
    return { version, text: version ? `${place} says ${version.text}` : `${place} holds no version` };
  } catch (error) {
    const { message } = couldNotAsk(place, error);
    return { unanswered: true, text: hostAnswered(error, 403) ? `${place} may not be read` : `${place}: ${message}` };
  }
}

function isNewerThanTested({ release, migration = 0 }: Version): boolean {
  if (!release) return migration > TESTED.migration;
  return (release.major - TESTED.major || release.minor - TESTED.minor) > 0;
}

function nameOf({ text, migration = 0 }: Version): string {
  return RELEASE_AT_MIGRATION.get(migration) ?? text;
}
