import { Counter, Gauge, type Registry } from 'prom-client';

export interface MeasuredBudget {
  name: string;
  /** Zero is no limit. */
  limit: number;
  used(): number;
  queued?(): number;
}

interface BudgetMetrics {
  budgets: MeasuredBudget[];
  rejections: Counter<'budget'>;
}

const byRegistry = new WeakMap<Registry, BudgetMetrics>();

/** Has each scrape read the budget. Returns the function that counts a request which it has turned away. */
export function measureBudget(registry: Registry, budget: MeasuredBudget): () => void {
  const metrics = byRegistry.get(registry) ?? register(registry);
  byRegistry.set(registry, metrics);
  metrics.budgets.push(budget);
  const rejections = metrics.rejections.labels({ budget: budget.name });
  rejections.inc(0);
  return () => rejections.inc();
}

function register(registry: Registry): BudgetMetrics {
  const budgets: MeasuredBudget[] = [];
  const shared = { labelNames: ['budget'] as const, registers: [registry] };
  const gauge = (name: string, help: string, read: (budget: MeasuredBudget) => number): Gauge =>
    new Gauge({
      ...shared,
      name: `cozy_apiserver_budget_${name}`,
      help,
      collect() {
        for (const budget of budgets) this.set({ budget: budget.name }, read(budget));
      },
    });
  gauge('limit', 'The size of the budget, or 0 for no limit.', ({ limit }) => limit);
  gauge('used', 'How much of the budget is taken.', (budget) => budget.used());
  gauge('queued_requests', 'Requests that wait for a share of the budget.', (budget) => budget.queued?.() ?? 0);
  const help = 'Requests that were refused because their share of the budget was used up.';
  return { budgets, rejections: new Counter({ ...shared, name: 'cozy_apiserver_budget_rejections_total', help }) };
}
