import { pino } from 'pino';
import { Registry } from 'prom-client';

/** Telemetry that prints nothing; `logs` collects each line, parsed. */
export function testTelemetry() {
  const logs: any[] = [];
  const log = pino({ level: 'debug' }, { write: (line: string) => void logs.push(JSON.parse(line)) });
  return { log, metrics: new Registry(), logs };
}
