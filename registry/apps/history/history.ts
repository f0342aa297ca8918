import { callersValues } from '../../../apis/apps/values.js';
import type { HelmRelease } from '../../../apis/helm/types.js';
import { memberPath } from '../../../apis/meta/field-errors.js';
import { jsonEqual, nonEmpty, type JsonObject } from '../../../apis/meta/json.js';
import { shorten } from '../../../apis/meta/shorten.js';
import { objectKey, timestamp } from '../../../apis/meta/types.js';
import { differences } from '../../../apis/patch/diff.js';
import { isHeavyText } from '../../generic/heavy.js';
import type { Change, History, ObjectVersion } from '../../generic/store/strategy.js';
import { guessedAmong, platformPathsOf } from '../platform-defaults/record.js';
import type { DefaultRule } from '../platform-defaults/rules.js';
import { decodeHistory, encodeHistory, unpackHistory, type Present, type Revision } from './record.js';

const MAX_PATHS = 30;
const MAX_TEXT_BYTES = 256;

type Version = Pick<ObjectVersion<HelmRelease>, 'backing' | 'history'>;

/** The last revisions of the specs of one kind. */
export class SpecHistory implements History<HelmRelease> {
  readonly limit: number;
  readonly #rules: readonly DefaultRule[];

  constructor(rules: readonly DefaultRule[], limit: number) {
    this.limit = limit;
    this.#rules = rules;
  }

  /** Oldest first. The last is the present spec, whoever wrote that. */
  revisions({ backing, history }: Version): Revision[] {
    if (this.limit === 0) return [];
    const present = presentOf(backing);
    const { revisions, last } = decodeHistory(history, present);
    const newest = revisions.at(-1);
    // Which values are platform defaults can change while the spec does not.
    const all =
      newest && jsonEqual(newest.spec, present.spec)
        ? [...revisions.slice(0, -1), { ...newest, ...this.#defaultsOf(backing) }]
        : [...revisions, this.#revisionOf(backing, last + 1, newest?.spec)];
    return all.slice(-this.limit);
  }

  record({ current, next, user, manager }: Change<HelmRelease>, room: number): string | undefined {
    if (this.limit === 0) return undefined;
    const before = current && presentOf(current.backing);
    const present = presentOf(next);
    if (before && jsonEqual(before.spec, present.spec)) {
      const kept = current.history;
      return kept === undefined || kept.length <= room ? kept : encodeHistory(this.revisions(current), before, room);
    }
    const earlier = current ? this.revisions(current) : [];
    const revision = {
      ...this.#revisionOf(next, (earlier.at(-1)?.revision ?? 0) + 1, before?.spec ?? {}),
      time: timestamp(),
      user: shorten(user, MAX_TEXT_BYTES),
      manager,
    };
    return encodeHistory([...earlier, revision].slice(-this.limit), present, room);
  }

  isSame(a: HelmRelease, b: HelmRelease): boolean {
    return jsonEqual(presentOf(a).spec, presentOf(b).spec);
  }

  isHeavy(record: string): boolean {
    return isHeavyText(Buffer.from(unpackHistory(record) ?? ''));
  }

  /** Without `previous`, it is not known which fields have changed. */
  #revisionOf(release: HelmRelease, revision: number, previous: JsonObject | undefined): Revision {
    const { spec } = presentOf(release);
    const paths: string[] = [];
    for (const { path } of differences(previous ?? spec, spec)) {
      if (paths.push(shorten(path.reduce(memberPath, ''), MAX_TEXT_BYTES)) === MAX_PATHS) break;
    }
    return { revision, paths, ...this.#defaultsOf(release), spec };
  }

  #defaultsOf(release: HelmRelease): Pick<Revision, 'defaults' | 'guessed'> {
    const paths = platformPathsOf(release, this.#rules);
    return { defaults: nonEmpty(paths), guessed: nonEmpty(guessedAmong(release, paths)) };
  }
}

function presentOf(release: HelmRelease): Present {
  const { metadata } = release;
  return { release: objectKey(metadata), spec: callersValues(release) ?? {} };
}
