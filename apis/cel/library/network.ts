import { isIPv4, isIPv6 } from 'node:net';
import type { Meter } from '../runtime/cost.js';
import { CelError, quoted } from '../runtime/errors.js';
import { func, method, parsers, type Overload } from '../runtime/overloads.js';
import { CelObject } from '../runtime/values.js';

const MAX_ADDRESS_LENGTH = 45;
const ADDRESS_COST = 10;

class Ip extends CelObject {
  readonly type = 'net.IP';
  readonly value: bigint;
  readonly bits: 32 | 128;

  constructor(value: bigint, bits: 32 | 128) {
    super();
    this.value = value;
    this.bits = bits;
  }

  override equals(other: this): boolean {
    return this.bits === other.bits && this.value === other.value;
  }

  /** The canonical form. */
  override toString(): string {
    const bytes = Buffer.from(this.value.toString(16).padStart(this.bits / 4, '0'), 'hex');
    return this.bits === 32 ? bytes.join('.') : shortened(bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:'));
  }
}

class Cidr extends CelObject {
  readonly type = 'net.CIDR';
  readonly ip: Ip;
  readonly length: number;

  constructor(ip: Ip, length: number) {
    super();
    this.ip = ip;
    this.length = length;
  }

  override equals(other: this): boolean {
    return this.length === other.length && this.ip.equals(other.ip);
  }

  override toString(): string {
    return `${this.ip.toString()}/${this.length}`;
  }

  masked(): Cidr {
    const hostBits = BigInt(this.ip.bits - this.length);
    return new Cidr(new Ip((this.ip.value >> hostBits) << hostBits, this.ip.bits), this.length);
  }

  contains(other: Ip | Cidr): boolean {
    if (other instanceof Cidr) return this.length <= other.length && this.contains(other.ip);
    return other.bits === this.ip.bits && (other.value ^ this.ip.value) >> BigInt(other.bits - this.length) === 0n;
  }
}

/** The short form of an IPv6 address (RFC 5952), which is how `URL` writes a host. */
function shortened(address: string): string {
  return new URL(`http://[${address}]`).hostname.slice(1, -1);
}

function fromGroups(groups: number[], width: bigint): bigint {
  return groups.reduce((value, group) => (value << width) | BigInt(group), 0n);
}

function readIp(text: string): Ip {
  if (text.length > MAX_ADDRESS_LENGTH || !(isIPv4(text) || isIPv6(text))) {
    throw new CelError(`IP Address ${quoted(text)} parse error during conversion from string`);
  }
  if (isIPv4(text)) return new Ip(fromGroups(text.split('.').map(Number), 8n), 32);
  if (text.includes('%')) throw new CelError(`IP address ${quoted(text)} with zone value is not allowed`);
  const [head = [], tail = []] = shortened(text)
    .split('::')
    .map((half) => half.split(':').map((group) => parseInt(group || '0', 16)));
  const value = (fromGroups(head, 16n) << BigInt(128 - 16 * head.length)) | fromGroups(tail, 16n);
  if (value >> 32n === 0xffffn) throw new CelError(`IPv4-mapped IPv6 address ${quoted(text)} is not allowed`);
  return new Ip(value, 128);
}

function readCidr(text: string): Cidr {
  const [, address, length] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const ip = address === undefined ? undefined : readIp(address);
  if (!ip || Number(length) > ip.bits) {
    throw new CelError(`network address parse error during conversion from string: ${quoted(text)}`);
  }
  return new Cidr(ip, Number(length));
}

function charged<T, R>(work: (input: T) => R): (input: T, meter: Meter) => R {
  return (input, meter) => {
    meter.charge(ADDRESS_COST);
    return work(input);
  };
}

const [parseIp, parseCidr] = [charged(readIp), charged(readCidr)];
const print = charged((value: Ip | Cidr) => value.toString());

function within(...ranges: string[]): (ip: Ip) => boolean {
  let networks: Cidr[] | undefined;
  return (ip) => (networks ??= ranges.map(readCidr)).some((network) => network.contains(ip));
}

const isUnspecified = (ip: Ip): boolean => ip.value === 0n;
const isLoopback = within('127.0.0.0/8', '::1/128');
const isLinkLocalUnicast = within('169.254.0.0/16', 'fe80::/10');
const isMulticastOrBroadcast = within('224.0.0.0/4', 'ff00::/8', '255.255.255.255/32');

function isLinkLocalMulticast({ value, bits }: Ip): boolean {
  return bits === 32 ? value >> 8n === 0xe00000n : ((value >> 112n) & 0xff0fn) === 0xff02n;
}

function isGlobalUnicast(ip: Ip): boolean {
  return ![isUnspecified, isLoopback, isLinkLocalUnicast, isMulticastOrBroadcast].some((test) => test(ip));
}

export const NETWORK: Overload[] = [
  ...parsers('ip', 'isIP', parseIp),
  ...parsers('cidr', 'isCIDR', parseCidr),
  func('string', [Ip], print),
  func('string', [Cidr], print),
  func('ip.isCanonical', ['string'], (text, meter) => print(parseIp(text, meter), meter) === text),
  method('family', [Ip], ({ bits }) => (bits === 32 ? 4n : 6n)),
  ...Object.entries({ isUnspecified, isLoopback, isLinkLocalUnicast, isLinkLocalMulticast, isGlobalUnicast }).map(
    ([name, test]) => method(name, [Ip], test),
  ),
  method('containsIP', [Cidr, Ip], (cidr, ip) => cidr.contains(ip)),
  method('containsIP', [Cidr, 'string'], (cidr, text, meter) => cidr.contains(parseIp(text, meter))),
  method('containsCIDR', [Cidr, Cidr], (cidr, other) => cidr.contains(other)),
  method('containsCIDR', [Cidr, 'string'], (cidr, text, meter) => cidr.contains(parseCidr(text, meter))),
  method('ip', [Cidr], ({ ip }) => ip),
  method('masked', [Cidr], (cidr) => cidr.masked()),
  method('prefixLength', [Cidr], ({ length }) => BigInt(length)),
];
