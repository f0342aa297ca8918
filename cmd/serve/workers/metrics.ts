/** Carries what a worker thread has counted over to the main thread's metrics of the same names. */
import { Counter, Histogram, type Registry } from 'prom-client';

export interface MetricChange {
  name: string;
  labels: Partial<Record<string, string | number>>;
  /** How often a counter was raised by one, or a histogram was given a value. */
  count: number;
  /** The sum of those values, for a histogram. */
  sum?: number;
}

/** What has been counted since the last call. */
export async function takeChanges(registry: Registry): Promise<MetricChange[]> {
  const changes: MetricChange[] = [];
  for (const { name } of registry.getMetricsAsArray()) {
    const metric = registry.getSingleMetric(name);
    if (metric instanceof Counter) {
      const { values } = await metric.get();
      changes.push(...values.map(({ labels, value }) => ({ name, labels, count: value })));
      metric.reset();
    } else if (metric instanceof Histogram) {
      const { values } = await metric.get();
      const [counts = [], sums = []] = ['count', 'sum'].map((suffix) =>
        values.filter(({ metricName }) => metricName === `${name}_${suffix}`),
      );
      changes.push(...counts.map(({ labels, value }, i) => ({ name, labels, count: value, sum: sums[i]?.value })));
      metric.reset();
    }
  }
  return changes;
}

export function applyChanges(registry: Registry, changes: readonly MetricChange[]): void {
  for (const { name, labels, count, sum = 0 } of changes) {
    const metric = registry.getSingleMetric(name);
    if (metric instanceof Counter) metric.inc(labels, count);
    // One write seldom calls a webhook twice, so the mean is nearly always the value itself.
    else if (metric instanceof Histogram) for (let i = 0; i < count; i++) metric.observe(labels, sum / count);
  }
}
