import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export interface AdmissionMetrics {
  webhookSeconds: Histogram;
  webhookRequests: Counter;
  webhookRejections: Counter;
  webhookFailOpens: Counter;
  policyChecks: Counter;
  mutationChecks: Counter;
  compileErrors: Gauge;
}

/** All but the last have kube-apiserver's names and labels, so that its dashboards and alerts fit. */
export function admissionMetrics(registry: Registry): AdmissionMetrics {
  const registers = [registry];
  return {
    webhookSeconds: new Histogram({
      name: 'apiserver_admission_webhook_admission_duration_seconds',
      help: 'How long calls to an admission webhook took.',
      labelNames: ['name', 'type', 'operation', 'rejected'],
      buckets: [0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 25],
      registers,
    }),
    webhookRequests: new Counter({
      name: 'apiserver_admission_webhook_request_total',
      help: 'Calls to an admission webhook.',
      labelNames: ['name', 'type', 'operation', 'code', 'rejected'],
      registers,
    }),
    webhookRejections: new Counter({
      name: 'apiserver_admission_webhook_rejection_count',
      help: 'Writes that an admission webhook denied, or that failed because of it.',
      labelNames: ['name', 'type', 'operation', 'error_type', 'rejection_code'],
      registers,
    }),
    webhookFailOpens: new Counter({
      name: 'apiserver_admission_webhook_fail_open_count',
      help: 'Failures of an admission webhook that its failurePolicy ignored.',
      labelNames: ['name', 'type'],
      registers,
    }),
    policyChecks: new Counter({
      name: 'apiserver_validating_admission_policy_check_total',
      help: 'Validations of a policy that were false or could not be evaluated, by what came of them.',
      labelNames: ['policy', 'policy_binding', 'error_type', 'enforcement_action'],
      registers,
    }),
    mutationChecks: new Counter({
      name: 'apiserver_mutating_admission_policy_check_total',
      help: 'Mutations of a policy that were run, by how they ended.',
      labelNames: ['policy', 'policy_binding', 'error_type'],
      registers,
    }),
    compileErrors: new Gauge({
      name: 'cozy_apiserver_admission_compile_errors',
      help: 'Expressions that do not compile, in a policy or webhook configuration that applies to this server.',
      labelNames: ['kind', 'name'],
      registers,
    }),
  };
}
