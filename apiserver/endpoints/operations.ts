import type { ServerResponse } from 'node:http';
import type { Router } from 'express';
import type { Registry } from 'prom-client';
import type { ReadinessCheck } from '../../registry/generic/resource.js';
import { readOnlyRouter, type Middleware } from '../request/middleware.js';
import { healthReport } from './health.js';

/** The release of Kubernetes whose behaviour this server follows. Clients compare it to decide what they can use. */
const KUBERNETES = { major: '1', minor: '34' };

/** The endpoints for those who run the server: health, metrics and version. */
export function operationsRouter(readiness: readonly ReadinessCheck[], version: string, metrics: Registry): Router {
  const versionText = JSON.stringify(versionInfo(version), undefined, 2);
  const health: Middleware = ({ context }, response) => {
    const { code, text } = healthReport(context.info, readiness);
    writeText(response, code, 'text/plain; charset=utf-8', text);
  };
  return readOnlyRouter({
    '/healthz{/*check}': health,
    '/livez{/*check}': health,
    '/readyz{/*check}': health,
    '/metrics': async (_request, response) => writeText(response, 200, metrics.contentType, await metrics.metrics()),
    '/version': (_request, response) => writeText(response, 200, 'application/json', versionText),
  });
}

function writeText(response: ServerResponse, code: number, type: string, text: string): void {
  response.statusCode = code;
  response.setHeader('Content-Type', type).setHeader('X-Content-Type-Options', 'nosniff').end(text);
}

/** Kubernetes' `version.Info`, with our own version as build metadata. */
function versionInfo(ownVersion: string): Record<string, string> {
  return {
    ...KUBERNETES,
    gitVersion: `v${KUBERNETES.major}.${KUBERNETES.minor}.0+cozy-apiserver-${ownVersion.replace('+', '.')}`,
    gitCommit: '',
    gitTreeState: '',
    buildDate: '',
    goVersion: '',
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${process.arch === 'x64' ? 'amd64' : process.arch}`,
  };
}
