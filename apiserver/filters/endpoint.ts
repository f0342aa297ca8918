const ENDPOINT = /^\/(apis|openapi\/v[23]|version|metrics|healthz|livez|readyz)(?=\/|$)/;

/** Which of our fixed endpoints a path is under. Any other path is a stranger's text, or a hook's secret. */
export function endpointOf(path: string): string | undefined {
  return ENDPOINT.exec(path)?.[0];
}

export function isHealthPath(path: string): boolean {
  return /^\/(healthz|livez|readyz)(\/|$)/.test(path);
}
