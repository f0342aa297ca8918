import { isIP } from 'node:net';
import { field, invalidIf, type FieldError } from '../../apis/meta/field-errors.js';
import { canonicalJson, entriesOf, isObject, objectAt, type Json } from '../../apis/meta/json.js';
import { dns1123SubdomainProblem, labelValueProblem, qualifiedNameProblem } from '../../apis/meta/names.js';
import {
  MEMBER_LABEL_PREFIX,
  PROTOCOLS,
  type AppRef,
  type EgressRule,
  type FqdnSelector,
  type IngressRule,
  type Port,
  type PortRule,
  type SecurityGroupSpec,
} from '../../apis/sdn/types.js';

/** Cilium's names for whole classes of peers. A rule that names one would not mean what its author thinks. */
const RESERVED = new Set('world cluster kube-apiserver host remote-node health init unmanaged all'.split(' '));

const MAX_PORT = 65_535;
const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z\d]+(-[a-z\d]+)*$/;
const PORT_RANGE = /^\d+ *(-|:|\.\.) *\d+$/;

/** These three accept what Cilium's CRD accepts. Its own patterns would take exponential time in JavaScript. */
const MAX_FQDN_LENGTH = 255;
const FQDN_NAME = /^[\w-]+(\.[\w-]+)*\.?$/;
const FQDN_PATTERN = /^[\w*-]+(\.[\w*-]+)*\.?$/;

/** A request body has room for a million errors, and a longer list helps nobody. */
const MAX_ERRORS_PER_LIST = 100;
/** Of all lists together. A body has room for a million empty rules, which take seconds to convert. */
const MAX_ITEMS = 50_000;

type Check<T> = (value: T, path: string) => FieldError[];

/** Checks the peers, ports or attachments in the list `name` of the object at `path`. */
type CheckList = <T extends Json>(list: T[] | undefined, path: string, name: string, check: Check<T>) => FieldError[];

export function validateGroupName(name: string): FieldError[] {
  const problem = qualifiedNameProblem(MEMBER_LABEL_PREFIX + name) ?? dns1123SubdomainProblem(name);
  return invalidIf('metadata.name', name, problem);
}

/** A stored spec that is already over the limit may be written again, as long as it does not grow. */
export function validateSize(spec: Json | undefined, stored: Json | undefined): FieldError[] {
  const count = itemsIn(spec);
  if (count <= MAX_ITEMS || count <= itemsIn(stored)) return [];
  return [field.tooMany('spec', count, `must have at most ${MAX_ITEMS} items in all its lists`)];
}

function itemsIn(value: Json | undefined): number {
  if (Array.isArray(value)) return value.reduce((sum: number, item) => sum + itemsIn(item), value.length);
  return isObject(value) ? Object.values(value).reduce((sum: number, member) => sum + itemsIn(member), 0) : 0;
}

/** Both specs are canonical. A peer, port or attachment that `stored` has too is not judged again. */
export function validateSpec(spec: SecurityGroupSpec, stored?: SecurityGroupSpec): FieldError[] {
  let storedItems: Set<string> | undefined;
  const isStored = (name: string, item: Json): boolean =>
    (storedItems ??= new Set(itemKeysIn(stored))).has(itemKey(name, item));
  const checkList: CheckList = (list, path, name, check) =>
    all(list, `${path}.${name}`, (item, itemPath) => {
      const errors = check(item, itemPath);
      return errors.length && isStored(name, item) ? [] : errors;
    });
  return [
    ...checkList(spec.attachments, 'spec', 'attachments', checkApp),
    ...all(spec.ingress, 'spec.ingress', (rule, path) => checkIngress(rule, path, checkList)),
    ...all(spec.egress, 'spec.egress', (rule, path) => checkEgress(rule, path, checkList)),
  ];
}

/** Has no index in it, since an item moves when one before it is added or removed. */
function itemKey(listName: string, item: Json): string {
  return `${listName} ${canonicalJson(item)}`;
}

function itemKeysIn(value: Json | undefined): string[] {
  return entriesOf(objectAt(value)).flatMap(([name, list]) =>
    Array.isArray(list) ? list.flatMap((item) => [itemKey(name, item), ...itemKeysIn(item)]) : [],
  );
}

/** Cilium's API takes a rule with several sorts of peer, and its agent then rejects the whole policy. */
export function mixedPeerWarnings({ ingress = [], egress = [] }: SecurityGroupSpec): string[] {
  const warn = (path: string, sorts: unknown[]): string[] =>
    sorts.filter(Boolean).length > 1
      ? [`${path}: Cilium may reject a rule that mixes applications or groups, CIDRs and FQDNs; give each its own rule`]
      : [];
  return [
    ...ingress.flatMap((rule, i) => warn(`spec.ingress[${i}]`, [rule.fromApp ?? rule.fromSG, rule.fromCIDR])),
    ...egress.flatMap((rule, i) => warn(`spec.egress[${i}]`, [rule.toApp ?? rule.toSG, rule.toCIDR, rule.toFQDNs])),
  ];
}

function all<T>(list: readonly T[] | undefined, path: string, check: Check<T>): FieldError[] {
  const errors: FieldError[] = [];
  for (const [index, item] of (list ?? []).entries()) {
    errors.push(...check(item, `${path}[${index}]`));
    if (errors.length >= MAX_ERRORS_PER_LIST) break;
  }
  return errors;
}

function checkIngress(rule: IngressRule, path: string, checkList: CheckList): FieldError[] {
  return [
    ...checkList(rule.fromApp, path, 'fromApp', checkApp),
    ...checkList(rule.fromSG, path, 'fromSG', checkGroup),
    ...checkList(rule.fromCIDR, path, 'fromCIDR', checkCidr),
    ...checkPorts(rule.toPorts, path, checkList),
  ];
}

function checkEgress(rule: EgressRule, path: string, checkList: CheckList): FieldError[] {
  const opensAll = rule.toPorts && !(rule.toApp ?? rule.toSG ?? rule.toCIDR ?? rule.toFQDNs);
  const why = 'a rule with toPorts needs toApp, toSG, toCIDR or toFQDNs, or it would reach every other tenant too';
  return [
    ...(opensAll ? [field.required(path, why)] : []),
    ...checkList(rule.toApp, path, 'toApp', checkApp),
    ...checkList(rule.toSG, path, 'toSG', checkGroup),
    ...checkList(rule.toCIDR, path, 'toCIDR', checkCidr),
    ...checkList(rule.toFQDNs, path, 'toFQDNs', checkFqdn),
    ...checkPorts(rule.toPorts, path, checkList),
  ];
}

function reservedProblem(name: string): string | undefined {
  return RESERVED.has(name.toLowerCase()) ? 'is a name that Cilium reserves' : undefined;
}

function checkApp(app: AppRef, path: string): FieldError[] {
  return (['apiGroup', 'kind', 'name'] as const).flatMap((key) => {
    const value = app[key];
    if (!value) return field.required(`${path}.${key}`);
    const problem = labelValueProblem(value) ?? (key === 'name' ? reservedProblem(value) : undefined);
    return invalidIf(`${path}.${key}`, value, problem);
  });
}

function checkGroup(name: string, path: string): FieldError[] {
  if (!name) return [field.required(path)];
  return invalidIf(path, name, qualifiedNameProblem(MEMBER_LABEL_PREFIX + name) ?? reservedProblem(name));
}

function checkCidr(text: string, path: string): FieldError[] {
  const [, address = '', bits = '0'] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const family = isIP(address);
  const valid = family !== 0 && Number(bits) <= (family === 4 ? 32 : 128);
  return valid ? [] : [field.invalid(path, text, 'must be an IP address or a prefix, such as 192.0.2.0/24')];
}

function checkFqdn({ matchName, matchPattern }: FqdnSelector, path: string): FieldError[] {
  if (matchName && matchPattern) return [field.forbidden(path, 'only one of matchName and matchPattern may be set')];
  if (matchName) return invalidIf(`${path}.matchName`, matchName, matchNameProblem(matchName));
  if (matchPattern) return invalidIf(`${path}.matchPattern`, matchPattern, matchPatternProblem(matchPattern));
  return [field.required(path, 'matchName or matchPattern must be set')];
}

function matchNameProblem(name: string): string | undefined {
  if (name.length > MAX_FQDN_LENGTH) return `must be no more than ${MAX_FQDN_LENGTH} characters`;
  if (FQDN_NAME.test(name)) return undefined;
  return name.includes('*')
    ? 'must not have a wildcard; use matchPattern for that'
    : 'must be a DNS name, such as api.example.com: letters, digits, "-" and "_", with single dots between the labels';
}

function matchPatternProblem(pattern: string): string | undefined {
  if (pattern.length > MAX_FQDN_LENGTH) return `must be no more than ${MAX_FQDN_LENGTH} characters`;
  return FQDN_PATTERN.test(pattern)
    ? undefined
    : 'must be a pattern such as *.example.com: letters, digits, "-", "_" and "*", with single dots between the labels';
}

function checkPorts(rules: PortRule[] | undefined, path: string, checkList: CheckList): FieldError[] {
  return all(rules, `${path}.toPorts`, ({ ports }, rulePath) => checkList(ports, rulePath, 'ports', checkPort));
}

function checkPort({ port, protocol }: Port, path: string): FieldError[] {
  return [
    ...(port ? invalidIf(`${path}.port`, port, portProblem(port)) : []),
    ...(!protocol || PROTOCOLS.includes(protocol) ? [] : [field.notSupported(`${path}.protocol`, protocol, PROTOCOLS)]),
  ];
}

function portProblem(port: string): string | undefined {
  const isNumber = /^\d+$/.test(port) && Number(port) >= 1 && Number(port) <= MAX_PORT;
  if (isNumber || PORT_NAME.test(port)) return undefined;
  return PORT_RANGE.test(port)
    ? 'port ranges are not supported; list each port'
    : `must be a number from 1 to ${MAX_PORT}, or a port's name: up to 15 of a-z, 0-9 and "-", with a letter`;
}
