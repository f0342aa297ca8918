/** The checks of a definition's names, its release and the keys of its annotations. */
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { mistakesOf } from '../../apis/meta/mistakes.js';
import { placeText, type Place } from '../../apis/meta/place.js';
import { didYouMean, misspeltName } from '../../openapi/validation/spelling.js';
import {
  checkLabels,
  CREATE_DEFAULTS,
  parseNames,
  parseShortNames,
  PRINTER_COLUMNS,
  REFERENCES,
  SELECTABLE_FIELDS,
  SHORT_NAMES,
} from '../../registry/apps/definitions/definition.js';
import {
  parseChartRef,
  parseReleaseAnnotations,
  RELEASE_ANNOTATIONS,
} from '../../registry/apps/definitions/release-settings.js';
import { annotationPath, IGNORED, NOT_SERVED, NOT_WRITABLE, refusal, type Finding } from './finding.js';
import { unknownSetting } from './shape.js';

const OWN_ANNOTATIONS = [CREATE_DEFAULTS, PRINTER_COLUMNS, REFERENCES, SELECTABLE_FIELDS, SHORT_NAMES];
const ANNOTATIONS: string[] = [...OWN_ANNOTATIONS, ...Object.values(RELEASE_ANNOTATIONS)];
const SETTING_ANNOTATION = /^(release|apps)\.cozystack\.io\//;

/** Where a definition has its kind, plural, singular or prefix. */
export function namePath(key: string | number | undefined = 'kind'): Place {
  return ['spec', key === 'prefix' ? 'release' : 'application', key];
}

export function* checkSettings(source: ApplicationDefinition): Generator<Finding> {
  const { annotations = {} } = source.metadata;
  yield* refusals(
    () => parseNames(source),
    NOT_SERVED,
    ([key]) => namePath(key),
  );
  yield* refusals(
    () => parseShortNames(annotations[SHORT_NAMES]),
    IGNORED,
    () => annotationPath(SHORT_NAMES),
  );
  yield* refusals(
    () => parseChartRef(source),
    NOT_WRITABLE,
    () => ['spec', 'release', 'chartRef'],
  );
  yield* refusals(
    () => parseReleaseAnnotations(annotations),
    NOT_WRITABLE,
    ([key]) => annotationPath(String(key)),
  );
  const labels = source.spec?.release?.labels ?? {};
  yield* refusals(
    () => checkLabels(labels),
    NOT_WRITABLE,
    (place) => ['spec', 'release', 'labels', ...place],
  );
  for (const key of Object.keys(annotations)) yield* checkAnnotationKey(key);
}

function refusals(parse: () => unknown, effect: string, pathOf: (place: Place) => Place): Finding[] {
  return mistakesOf(parse).map((mistake) => {
    const [path, verdict] = [pathOf(mistake.place), refusal(mistake, effect)];
    const name = path[0] === 'metadata' ? String(path[2]) : placeText(path.slice(0, 3));
    return {
      ...verdict,
      path,
      message: mistake.message.includes(name) ? verdict.message : `${name}: ${verdict.message}`,
    };
  });
}

function* checkAnnotationKey(key: string): Generator<Finding> {
  if (ANNOTATIONS.includes(key) || !key.toLowerCase().includes('cozy')) return;
  const nameOf = (annotation: string): string => annotation.slice(annotation.indexOf('/') + 1);
  const name = misspeltName(nameOf(key), ANNOTATIONS.map(nameOf));
  const meant = ANNOTATIONS.find((one) => nameOf(one) === name);
  if (!meant && !SETTING_ANNOTATION.test(key)) return;
  const verdict = unknownSetting(key, meant ? didYouMean(meant) : '');
  // A key that is like one of Cozystack's own may be one that a newer Cozystack has added.
  const isSlip = meant !== undefined && OWN_ANNOTATIONS.includes(meant);
  yield { ...verdict, severity: isSlip ? 'error' : 'warning', path: annotationPath(key) };
}
