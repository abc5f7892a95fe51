import { Counter, Histogram, Registry } from 'prom-client';
import type { Call } from '../audit/record.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Phase, Target } from '../policy/rule.ts';

const LATENCY_BUCKETS = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];

const WRITES = ['CREATE', 'UPDATE'];

function kindLabel(target: Target | undefined): string {
  return target?.kind ?? target?.plural ?? 'other';
}

export interface Metrics {
  registry: Registry;
  decided(call: Call, policies: PolicySet): void;
  /** Starts the series that alerts read at 0, since Prometheus sees no increase in one that starts at 1. */
  expect(policies: PolicySet): void;
  answered(phase: Phase, seconds: number): void;
  rejected(status: number): void;
  auditDropped(sink: string, count: number): void;
}

/** Every label has a fixed set of values, whatever a client sends. */
export function createMetrics(): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const requests = new Counter({
    name: 'usher_requests_total',
    help: 'Admission requests answered. The outcome is "admitted" when there was nothing to say.',
    labelNames: ['phase', 'kind', 'operation', 'outcome'],
    registers,
  });
  const findings = new Counter({
    name: 'usher_findings_total',
    help: 'What each rule did or would have done.',
    labelNames: ['rule', 'mode', 'outcome'],
    registers,
  });
  const latency = new Histogram({
    name: 'usher_request_duration_seconds',
    help: 'From the start of an admission request to its answer.',
    labelNames: ['phase'],
    buckets: LATENCY_BUCKETS,
    registers,
  });
  const rejections = new Counter({
    name: 'usher_rejected_requests_total',
    help: 'Requests that got an HTTP error instead of a decision.',
    labelNames: ['code'],
    registers,
  });
  const drops = new Counter({
    name: 'usher_audit_dropped_total',
    help: 'Audit records that a sink did not take.',
    labelNames: ['sink'],
    registers,
  });

  return {
    registry,
    decided({ phase, request, decision }, policies) {
      const kind = kindLabel(policies.targetOf(request));
      requests.inc({ phase, kind, operation: request.operation, outcome: decision.outcome ?? 'admitted' });
      for (const { rule, mode, outcome } of decision.findings) findings.inc({ rule, mode, outcome });
    },
    expect({ rules, webhooks }) {
      for (const outcome of ['denied', 'error']) {
        for (const { id } of rules) findings.inc({ rule: id, mode: 'enforce', outcome }, 0);
        for (const { phase, targets } of webhooks) {
          for (const labels of targets.flatMap((target) =>
            WRITES.map((operation) => ({ kind: kindLabel(target), operation })),
          )) {
            requests.inc({ phase, ...labels, outcome }, 0);
          }
        }
      }
    },
    answered: (phase, seconds) => latency.observe({ phase }, seconds),
    rejected: (status) => rejections.inc({ code: status }),
    auditDropped: (sink, count) => drops.inc({ sink }, count),
  };
}
