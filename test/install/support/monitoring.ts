import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHART } from './installation.ts';

export const ALERTS = join(CHART, 'files/alerts.yaml');
export const DASHBOARD = join(CHART, 'files/dashboard.json');

/** The metrics with this prefix that the alerts and the dashboard read. */
export function metricsInUse(prefix: string) {
  const text = readFileSync(ALERTS, 'utf8') + readFileSync(DASHBOARD, 'utf8');
  return [...new Set(text.match(new RegExp(`\\b${prefix}\\w+`, 'g')))];
}
