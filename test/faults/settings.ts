function numberFrom(name: string, fallback: number) {
  const text = process.env[name];
  if (!text) return fallback;
  if (!/^\d+$/.test(text)) throw new Error(`${name} must be a whole number, not ${JSON.stringify(text)}`);
  return Number(text);
}

export const SEED = numberFrom('FAULTS_SEED', 1);
export const FAULTS_SECONDS = numberFrom('FAULTS_SECONDS', 25);
export const FUZZ_ROUNDS = numberFrom('FUZZ_ROUNDS', 1);
/** Zero skips the soak test. */
export const SOAK_SECONDS = numberFrom('SOAK_SECONDS', 0);
