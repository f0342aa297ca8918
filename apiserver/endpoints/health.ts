import type { ReadinessCheck } from '../../registry/generic/resource.js';
import type { RequestInfo } from '../request/request-info.js';

const PING: ReadinessCheck = { name: 'ping', ready: () => true };

/**
 * The response of /livez, /readyz or /healthz, or of one check below them. It gives no reasons, since anybody may ask.
 * Only readiness depends on the host: a restart would not bring the host back.
 */
export function healthReport(
  { path, query }: RequestInfo,
  readiness: readonly ReadinessCheck[],
): { code: number; text: string } {
  const [, endpoint, ...below] = path.split('/');
  const checks = endpoint === 'readyz' ? [PING, ...readiness] : [PING];
  if (below.length > 0) {
    const check = checks.find(({ name }) => name === below.join('/'));
    if (!check) return { code: 404, text: '404 page not found\n' };
    return check.ready() ? { code: 200, text: 'ok' } : { code: 500, text: 'internal server error: not ready\n' };
  }

  const excluded = new Set(query.getAll('exclude').flatMap((names) => names.split(',').map((name) => name.trim())));
  const lines = checks.map((check) => {
    if (excluded.delete(check.name)) return `[+]${check.name} excluded: ok`;
    return check.ready() ? `[+]${check.name} ok` : `[-]${check.name} failed: reason withheld`;
  });
  const failed = lines.some((line) => line.startsWith('[-]'));
  if (!failed && !query.has('verbose')) return { code: 200, text: 'ok' };
  if (excluded.size > 0) {
    const names = [...excluded].map((name) => JSON.stringify(name)).join();
    lines.push(`warn: some health checks cannot be excluded: no matches for ${names}`);
  }
  return { code: failed ? 500 : 200, text: `${lines.join('\n')}\n${endpoint} check ${failed ? 'failed' : 'passed'}\n` };
}
