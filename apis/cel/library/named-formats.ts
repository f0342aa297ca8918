import * as names from '../../meta/names.js';
import { PRICE, type Meter } from '../runtime/cost.js';
import { func, method, succeeds, type Overload } from '../runtime/overloads.js';
import { CelList, CelWrapper, Optional } from '../runtime/values.js';
import { parseTimestamp } from './time.js';
import { checkRequestUri } from './url.js';

/** Gives the problem with the text, or `undefined` if it is valid. */
type Check = (text: string, meter: Meter) => string | undefined;

const UUID = /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i;
const BASE64 = /^[A-Za-z\d+/]+={0,2}$/;

class NamedFormat extends CelWrapper<Check> {
  readonly type = 'kubernetes.NamedFormat';
}

function unless(isValid: (text: string, meter: Meter) => unknown, problem: string): Check {
  return (text, meter) => (isValid(text, meter) ? undefined : problem);
}

/** A prefix for a generated name may end in a dash. */
function prefixOf(check: Check): Check {
  return (text, meter) => check(text.replace(/.-$/s, 'a'), meter);
}

const dns1123Label = unless(
  names.isDns1123Label,
  "a lowercase RFC 1123 label must consist of at most 63 lower case alphanumeric characters or '-', " +
    'and must start and end with an alphanumeric character',
);

const CHECKS: Record<string, Check> = {
  dns1123Label,
  dns1123Subdomain: names.dns1123SubdomainProblem,
  dns1035Label: names.dns1035LabelProblem,
  dns1123LabelPrefix: prefixOf(dns1123Label),
  dns1123SubdomainPrefix: prefixOf(names.dns1123SubdomainProblem),
  dns1035LabelPrefix: prefixOf(names.dns1035LabelProblem),
  qualifiedName: names.qualifiedNameProblem,
  labelValue: names.labelValueProblem,
  uri: unless((text, meter) => succeeds(() => checkRequestUri(text, meter), meter), 'invalid URI'),
  uuid: unless((text) => UUID.test(text), 'does not match the UUID format'),
  byte: unless((text) => text.length % 4 === 0 && BASE64.test(text), 'invalid base64'),
  date: unless((text) => parseTimestamp(`${text}T00:00:00Z`), 'invalid date'),
  datetime: unless((text) => parseTimestamp(text.toUpperCase()), 'invalid datetime'),
};

const FORMATS_BY_NAME = new Map(Object.entries(CHECKS).map(([name, check]) => [name, new NamedFormat(check)]));

export const NAMED_FORMATS: Overload[] = [
  ...[...FORMATS_BY_NAME].map(([name, format]) => func(`format.${name}`, [], () => format)),
  func('format.named', ['string'], (name) => new Optional(FORMATS_BY_NAME.get(name))),
  method('validate', [NamedFormat, 'string'], ({ value: check }, text, meter) => {
    meter.charge(5 + text.length * PRICE.item);
    const problem = check(text, meter);
    return problem === undefined ? Optional.NONE : new Optional(CelList.of([problem]));
  }),
];
