import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHART } from './installation.ts';

export const ALERTS = join(CHART, 'files/alerts.yaml');
export const DASHBOARD = join(CHART, 'files/dashboard.json');

const OF_THE_AUDIT_POD = /^usher_audit_(store|retention|volume)_/;

function allInUse(prefix: string) {
  const text = readFileSync(ALERTS, 'utf8') + readFileSync(DASHBOARD, 'utf8');
  return [...new Set(text.match(new RegExp(`\\b${prefix}\\w+`, 'g')))];
}

/** The metrics with this prefix that the alerts and the dashboard read, other than the audit pod's. */
export const metricsInUse = (prefix: string) => allInUse(prefix).filter((name) => !OF_THE_AUDIT_POD.test(name));

export const auditPodMetricsInUse = () => allInUse('usher_').filter((name) => OF_THE_AUDIT_POD.test(name));
