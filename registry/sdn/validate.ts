import { isIP } from 'node:net';
import { field, type FieldError } from '../../apis/meta/field-errors.js';
import { isObject, type Json } from '../../apis/meta/json.js';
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

/** A request body has room for a million errors, and a longer list helps nobody. */
const MAX_ERRORS_PER_LIST = 100;
/** Of all lists together. A body has room for a million empty rules, which take seconds to convert. */
const MAX_ITEMS = 50_000;

type Check<T> = (value: T, path: string) => FieldError[];

export function validateGroupName(name: string): FieldError[] {
  const problem = qualifiedNameProblem(MEMBER_LABEL_PREFIX + name) ?? dns1123SubdomainProblem(name);
  return invalidIf(problem, 'metadata.name', name);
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

/** `spec` is canonical. */
export function validateSpec({ attachments, ingress, egress }: SecurityGroupSpec): FieldError[] {
  return [
    ...all(attachments, 'spec.attachments', checkApp),
    ...all(ingress, 'spec.ingress', checkIngress),
    ...all(egress, 'spec.egress', checkEgress),
  ];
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

function invalidIf(problem: string | undefined, path: string, value: string): FieldError[] {
  return problem ? [field.invalid(path, value, problem)] : [];
}

function checkIngress(rule: IngressRule, path: string): FieldError[] {
  return [
    ...all(rule.fromApp, `${path}.fromApp`, checkApp),
    ...all(rule.fromSG, `${path}.fromSG`, checkGroup),
    ...all(rule.fromCIDR, `${path}.fromCIDR`, checkCidr),
    ...all(rule.toPorts, `${path}.toPorts`, checkPorts),
  ];
}

function checkEgress(rule: EgressRule, path: string): FieldError[] {
  const opensAll = rule.toPorts && !(rule.toApp ?? rule.toSG ?? rule.toCIDR ?? rule.toFQDNs);
  const why = 'a rule with toPorts needs toApp, toSG, toCIDR or toFQDNs, or it would reach every other tenant too';
  return [
    ...(opensAll ? [field.required(path, why)] : []),
    ...all(rule.toApp, `${path}.toApp`, checkApp),
    ...all(rule.toSG, `${path}.toSG`, checkGroup),
    ...all(rule.toCIDR, `${path}.toCIDR`, checkCidr),
    ...all(rule.toFQDNs, `${path}.toFQDNs`, checkFqdn),
    ...all(rule.toPorts, `${path}.toPorts`, checkPorts),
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
    return invalidIf(problem, `${path}.${key}`, value);
  });
}

function checkGroup(name: string, path: string): FieldError[] {
  if (!name) return [field.required(path)];
  return invalidIf(qualifiedNameProblem(MEMBER_LABEL_PREFIX + name) ?? reservedProblem(name), path, name);
}

function checkCidr(text: string, path: string): FieldError[] {
  const [, address = '', bits = '0'] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const family = isIP(address);
  const valid = family !== 0 && Number(bits) <= (family === 4 ? 32 : 128);
  return valid ? [] : [field.invalid(path, text, 'must be an IP address or a prefix, such as 192.0.2.0/24')];
}

function checkFqdn({ matchName, matchPattern }: FqdnSelector, path: string): FieldError[] {
  return (matchName ?? matchPattern) ? [] : [field.required(path, 'matchName or matchPattern must be set')];
}

function checkPorts({ ports }: PortRule, path: string): FieldError[] {
  return all(ports, `${path}.ports`, checkPort);
}

function checkPort({ port, protocol }: Port, path: string): FieldError[] {
  const isNumber = /^\d+$/.test(port ?? '') && Number(port) >= 1 && Number(port) <= MAX_PORT;
  const why = `must be a number from 1 to ${MAX_PORT}, or a port's name: up to 15 of a-z, 0-9 and "-", with a letter`;
  return [
    ...(!port || isNumber || PORT_NAME.test(port) ? [] : [field.invalid(`${path}.port`, port, why)]),
    ...(!protocol || PROTOCOLS.includes(protocol) ? [] : [field.notSupported(`${path}.protocol`, protocol, PROTOCOLS)]),
  ];
}
