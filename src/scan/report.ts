// What a scan has found so far.

import type { Change } from '../admission/decision.ts';
import type { JsonObject } from '../kube/json.ts';
import { type Subject, subjectOf } from './workloads.ts';

export interface ScanFinding {
  /** `fail` is what a rule in `enforce` mode would have filled or refused. */
  result: 'fail' | 'warn';
  rule: string;
  problem: string;
  remedy: string;
  /** What the webhook would have added. */
  missing?: Change[];
}

export interface ReportedFinding extends Subject, ScanFinding {
  /** Set when the finding is about the subject's Pods: how many of them have it. */
  pods?: number;
}

export interface Unread {
  resource: string;
  cause: 'absent' | 'forbidden';
  consequence: string;
}

/** The objects of one namespace, or the cluster-scoped ones. */
export interface NamespaceReport {
  passed: number;
  skipped: number;
  /** By subject, rule and problem, so that the Pods of a workload share one. */
  findings: Map<string, ReportedFinding>;
}

export interface ScanReport {
  /** How many objects were listed, for each kind that could be. */
  scanned: Record<string, number>;
  /** By namespace. The empty string stands for the cluster's scope. */
  namespaces: Map<string, NamespaceReport>;
  /** By resource. */
  unread: Map<string, Unread>;
  /** Those of `unread` that rules apply to, and that the caller may not list. With any, the scan is incomplete. */
  unscanned: string[];
  /** The rules that are on, but need what a stored object does not say. */
  unjudged: { rule: string; needs: readonly string[] }[];
}

export function namespaceReportOf({ namespaces }: ScanReport, namespace = ''): NamespaceReport {
  const part = namespaces.get(namespace) ?? { passed: 0, skipped: 0, findings: new Map() };
  namespaces.set(namespace, part);
  return part;
}

export function addFinding(report: ScanReport, object: JsonObject, finding: ScanFinding): void {
  const subject = subjectOf(object);
  const { findings } = namespaceReportOf(report, subject.namespace);
  const isOfPods = subject.kind !== object.kind;
  const key = JSON.stringify([subject.apiVersion, subject.kind, subject.name, isOfPods, finding.rule, finding.problem]);
  const entry = findings.get(key) ?? { ...subject, ...finding };
  if (isOfPods) entry.pods = (entry.pods ?? 0) + 1;
  findings.set(key, entry);
}

export function findingsOf({ namespaces }: ScanReport): ReportedFinding[] {
  return [...namespaces.values()].flatMap(({ findings }) => [...findings.values()]);
}

/** The problem, for a format that has no field for the number of Pods. */
export function problemText({ pods, problem }: ReportedFinding): string {
  return pods ? `${pods} Pod${pods === 1 ? '' : 's'}: ${problem}` : problem;
}
