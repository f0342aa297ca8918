import { definition } from '../support/objects.js';
import type { Files } from './artifacts.js';
import { GATE_GROUP } from './crds.js';

/** The workload is a ConfigMap with the values that Helm rendered. */
const TEMPLATE = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
  {{- if .Values.broken }}
  not a valid key: ""
  {{- end }}
{{- with .Values.gate }}
---
apiVersion: ${GATE_GROUP}/v1
kind: Gate
metadata:
  name: {{ . }}
{{- end }}
`;

export function chart(name: string, defaults: object = {}): Files {
  return {
    [`${name}/Chart.yaml`]: JSON.stringify({ apiVersion: 'v2', name, version: '1.0.0' }),
    [`${name}/values.yaml`]: JSON.stringify(defaults),
    [`${name}/templates/workload.yaml`]: TEMPLATE,
  };
}

export const HOST_WITHOUT_GPU_IMAGE = 'incomplete.example.com';

/** The cluster refuses this object, so the upgrade of a GPU pool to that host fails. */
const MISSING_IMAGE = `
{{- if and (has "gpu" .Values.roles) (contains "${HOST_WITHOUT_GPU_IMAGE}" (toJson .Values.talos)) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-image
data:
  no GPU image: ""
{{- end }}
`;

export const POOL_CHART: Files = {
  ...chart('kubernetes-nodes'),
  'kubernetes-nodes/templates/image.yaml': MISSING_IMAGE,
};

export const DATABASE_DEFAULTS = { replicas: 2, authEnabled: true };

const mapOf = (properties: object) => ({ type: 'object', additionalProperties: { type: 'object', properties } });

export const DATABASE = definition('Database', {
  type: 'object',
  properties: {
    replicas: { type: 'integer', default: DATABASE_DEFAULTS.replicas },
    authEnabled: { type: 'boolean', default: DATABASE_DEFAULTS.authEnabled },
    users: mapOf({ role: { type: 'string' } }),
    databases: mapOf({ owner: { type: 'string' } }),
    broken: { type: 'boolean', description: 'The cluster refuses what the chart renders.' },
    gate: { type: 'string', description: 'Helm waits until the Gate of this name is opened.' },
  },
});
