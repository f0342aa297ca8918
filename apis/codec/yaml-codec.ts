import {
  COLLECTION_STYLE,
  FAILSAFE_SCHEMA,
  mapTag,
  present,
  SCALAR_STYLE,
  seqTag,
  strTag,
  type Node,
  type ScalarStyle,
} from 'js-yaml';
import { entriesOf, isObject, stringify, unicodeEscape, type Json } from '../meta/json.js';
import type { DecodedBody } from '../meta/options.js';
import { wellFormed } from './json-codec.js';
import { YamlReader } from './yaml-reader.js';
import { resolvePlain } from './yaml-scalars.js';

/** Text that Kubernetes takes for a merge key, or that other readers take for a date, a time or a number. */
const AMBIGUOUS = /^(?:<<$|\d{4}-\d\d?-\d|[-+]?\d[\d_]*:[\d_:.]*$|[-+]?[\d_]+(?:\.[\d_]*)?(?:e[-+]?\d+)?$|0[xob])/i;
/** YAML 1.1 has more line breaks than 1.2, and readers disagree on a block that starts with white space. */
const NEEDS_ESCAPES = /^\s|[\u0085\u2028\u2029\ufeff]/;

/** Reads a body as kube-apiserver does: its first document, or null. An error gives the line and quotes nothing. */
export function decodeYaml(text: string): DecodedBody {
  const reader = new YamlReader(text);
  const [first = { value: null, duplicates: [] }] = reader.documents();
  return reader.hasMore() ? { ...first, hasMoreDocuments: true } : first;
}

/** Reads a file of manifests as kubectl does: every document that is not empty. */
export function decodeYamlDocuments(text: string): Json[] {
  return Array.from(new YamlReader(text).documents(), ({ value }) => value).filter((value) => value !== null);
}

/** Writes YAML laid out as kubectl's is, with sorted keys. Kubernetes reads the same value back from it. */
export function encodeYaml(value: unknown): string {
  const document = { contents: nodeOf(value), directives: [] };
  try {
    return present([document], { schema: FAILSAFE_SCHEMA, seqNoIndent: true, lineWidth: -1, quoteStyle: 'double' });
  } catch (error) {
    // js-yaml's patterns overflow on a string of megabytes. JSON is YAML too, given a few more escapes.
    if (!(error instanceof RangeError)) throw error;
    return `${stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape)}\n`;
  }
}

function nodeOf(value: unknown): Node {
  const collection = { tagged: false, style: COLLECTION_STYLE.BLOCK };
  if (Array.isArray(value)) return { kind: 'sequence', tag: seqTag.tagName, ...collection, items: value.map(nodeOf) };
  if (isObject(value)) {
    const entries = entriesOf(value).sort(([a], [b]) => (a < b ? -1 : 1));
    const items = entries.map(([key, member]) => ({ key: nodeOf(key), value: nodeOf(member) }));
    return { kind: 'mapping', tag: mapTag.tagName, ...collection, items };
  }
  if (typeof value !== 'string') return scalarNode(stringify(value ?? null), SCALAR_STYLE.PLAIN);
  const quoted = resolvePlain(value) !== value || AMBIGUOUS.test(value) || NEEDS_ESCAPES.test(value);
  return scalarNode(wellFormed(value), quoted ? SCALAR_STYLE.DOUBLE_QUOTED : SCALAR_STYLE.PLAIN);
}

/** Every scalar is tagged as a string, so js-yaml adds quotes only where the syntax needs them. */
function scalarNode(value: string, style: ScalarStyle): Node {
  return { kind: 'scalar', tag: strTag.tagName, tagged: false, style, value };
}
