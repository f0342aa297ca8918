import { LRUCache } from 'lru-cache';
import { MILLISECOND, parseDuration, SECOND } from '../../meta/duration.js';
import type { Meter } from '../runtime/cost.js';
import { CelError, clip } from '../runtime/errors.js';
import { func, method, type Overload } from '../runtime/overloads.js';
import { Duration, Timestamp } from '../runtime/values.js';
import { notConvertible } from './conversions.js';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:[.,](\d+))?(?:Z|([+-](?:[01]\d|2[0-4]):[0-5]\d))$/;
const OFFSET = /^([+-]?)(\d{1,2}):(\d{1,2})(?::(\d\d))?$/;
const ZONE_LOOKUP_COST = 50;
const ZONE_LOADING_COST = 2000;

const zones = new LRUCache<string, Intl.DateTimeFormat>({ max: 64 });

/** Undefined unless the text is an RFC 3339 time. */
export function parseTimestamp(text: string): Timestamp | undefined {
  const [, date, time, fraction = '', offset] = RFC_3339.exec(text) ?? [];
  const local = Date.parse(`${date}T${time}Z`);
  // JavaScript reads February 30 as a day in March.
  if (Number.isNaN(local) || !new Date(local).toISOString().startsWith(`${date}T${time}`)) return undefined;
  const offsetMs = offset ? (parseOffset(offset) ?? 0) : 0;
  const nanoseconds = BigInt(local - offsetMs) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0'));
  return new Timestamp(nanoseconds, offsetMs / MINUTE_MS);
}

/** In milliseconds. */
function parseOffset(text: string): number | undefined {
  const [, sign, hours, minutes, seconds = 0] = OFFSET.exec(text) ?? [];
  if (hours === undefined) return undefined;
  return (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

function floorDivide(value: bigint, unit: bigint): bigint {
  return value / unit - (value % unit < 0n ? 1n : 0n);
}

function millisecondsOf({ nanoseconds }: Timestamp): number {
  return Number(floorDivide(nanoseconds, MILLISECOND));
}

function decimals(nanoseconds: bigint): string {
  return `.${String(nanoseconds).padStart(9, '0')}`.replace(/\.?0*$/, '');
}

function formatTimestamp(time: Timestamp): string {
  const { nanoseconds, offsetMinutes } = time;
  const local = new Date(millisecondsOf(time) + offsetMinutes * MINUTE_MS).toISOString().slice(0, -5);
  const offset = new Date(Math.abs(offsetMinutes) * MINUTE_MS).toISOString().slice(11, 16);
  const zone = offsetMinutes === 0 ? 'Z' : (offsetMinutes < 0 ? '-' : '+') + offset;
  return local + decimals(nanoseconds - floorDivide(nanoseconds, SECOND) * SECOND) + zone;
}

function formatSeconds({ nanoseconds }: Duration): string {
  const magnitude = nanoseconds < 0n ? -nanoseconds : nanoseconds;
  return `${nanoseconds < 0n ? '-' : ''}${magnitude / SECOND}${decimals(magnitude % SECOND)}s`;
}

export function toTimestamp(text: string, meter: Meter): Timestamp {
  meter.charge(10);
  const time = parseTimestamp(text);
  if (!time) throw notConvertible('google.protobuf.Timestamp');
  return time;
}

export function toDuration(text: string, meter: Meter): Duration {
  meter.charge(text.length);
  try {
    return new Duration(parseDuration(text));
  } catch {
    throw notConvertible('google.protobuf.Duration');
  }
}

function zoneNamed(timeZone: string, meter: Meter): Intl.DateTimeFormat {
  let zone = zones.get(timeZone);
  if (zone) return zone;
  meter.charge(ZONE_LOADING_COST);
  try {
    zone = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw new CelError(`unknown time zone ${clip(timeZone)}`);
  }
  zones.set(timeZone, zone);
  return zone;
}

/** A date whose UTC fields are what a clock in that zone shows. */
function wallClock(time: Timestamp, zone: string, meter: Meter): Date {
  const instant = millisecondsOf(time);
  const fixed = zone === '' || zone === 'UTC' ? 0 : parseOffset(zone);
  if (fixed !== undefined) return new Date(instant + fixed);
  meter.charge(ZONE_LOOKUP_COST);
  const [, offset = ''] = zoneNamed(zone, meter).format(instant).split('GMT');
  return new Date(instant + (parseOffset(offset) ?? 0));
}

function dayOfYear(date: Date): number {
  return (date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS;
}

const CLOCK_FIELDS: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDayOfYear: dayOfYear,
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const DURATION_UNITS = {
  getHours: 3600n * SECOND,
  getMinutes: 60n * SECOND,
  getSeconds: SECOND,
  getMilliseconds: MILLISECOND,
};

export const TIME: Overload[] = [
  func('timestamp', ['string'], toTimestamp),
  func('timestamp', ['int'], (seconds) => new Timestamp(seconds * SECOND)),
  func('timestamp', [Timestamp], (same) => same),
  func('duration', ['string'], toDuration),
  func('duration', [Duration], (same) => same),
  func('int', [Timestamp], ({ nanoseconds }) => floorDivide(nanoseconds, SECOND)),
  func('int', [Duration], ({ nanoseconds }) => nanoseconds),
  func('string', [Timestamp], (time, meter) => {
    meter.charge(10);
    return formatTimestamp(time);
  }),
  func('string', [Duration], formatSeconds),
  ...Object.entries(CLOCK_FIELDS).flatMap(([name, read]) => [
    method(name, [Timestamp], (time, meter) => BigInt(read(wallClock(time, 'UTC', meter)))),
    method(name, [Timestamp, 'string'], (time, zone, meter) => BigInt(read(wallClock(time, zone, meter)))),
  ]),
  ...Object.entries(DURATION_UNITS).map(([name, unit]) => method(name, [Duration], (span) => span.nanoseconds / unit)),
];
