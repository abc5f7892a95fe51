// Reports in the format of the Kubernetes Policy Working Group, or of OpenReports, its successor.

import type { Remark } from '../kube/format.ts';
import type { JsonObject } from '../kube/json.ts';
import { blockText } from '../manifest/render.ts';
import { type NamespaceReport, problemText, type ReportedFinding, type ScanReport } from './report.ts';

const NAME = 'kube-usher';
const OMITTED = 'kube-usher.io/omitted-results';

/** `kubectl apply` keeps a copy of the object in its annotations, which hold 256 KiB. */
const MAX_RESULT_BYTES = 240 * 1024;

/** The two differ only in their names. */
const REPORT_FORMATS = {
  policyreport: { apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'PolicyReport' },
  openreports: { apiVersion: 'openreports.io/v1alpha1', kind: 'Report' },
};

function resultOf(finding: ReportedFinding, seconds: number): JsonObject {
  const { apiVersion, kind, namespace, name, uid, rule, result, remedy } = finding;
  return {
    source: NAME,
    policy: rule,
    result,
    scored: result === 'fail',
    severity: result === 'fail' ? 'medium' : 'low',
    message: problemText(finding),
    timestamp: { seconds, nanos: 0 },
    resources: [{ apiVersion, kind, namespace, name, uid }],
    properties: { remedy },
  };
}

/** Go writes each of `<`, `>` and `&` as six characters. */
function storedBytes(result: JsonObject): number {
  return Buffer.byteLength(JSON.stringify(result).replace(/[<>&\u2028\u2029]/g, '\\u0000')) + 1;
}

function reportOf(
  namespace: string,
  { findings: found, passed, skipped }: NamespaceReport,
  seconds: number,
  remark: Remark,
): JsonObject {
  const findings = [...found.values()];
  const failures = findings.filter(({ result }) => result === 'fail');
  const warnings = findings.filter(({ result }) => result === 'warn');
  const results: JsonObject[] = [];
  let room = MAX_RESULT_BYTES;
  for (const finding of [...failures, ...warnings]) {
    const result = resultOf(finding, seconds);
    room -= storedBytes(result);
    if (room < 0) break;
    results.push(result);
  }
  const omitted = findings.length - results.length;
  if (omitted) {
    const whose = namespace || "the cluster's scope";
    remark(
      `The report for ${whose} has room for ${results.length} of ${findings.length} findings; --output json has all.`,
    );
  }
  return {
    metadata: {
      name: NAME,
      namespace: namespace || undefined,
      labels: { 'app.kubernetes.io/managed-by': NAME },
      annotations: omitted ? { [OMITTED]: `${omitted}` } : undefined,
    },
    summary: { pass: passed, fail: failures.length, warn: warnings.length, error: 0, skip: skipped },
    results,
  };
}

export function* policyReports(
  { namespaces }: ScanReport,
  format: keyof typeof REPORT_FORMATS,
  remark: Remark,
): Generator<string> {
  const { apiVersion, kind } = REPORT_FORMATS[format];
  const seconds = Math.floor(Date.now() / 1000);
  for (const [namespace, report] of namespaces) {
    const content = reportOf(namespace, report, seconds, remark);
    yield `---\n${blockText({ apiVersion, kind: namespace ? kind : `Cluster${kind}`, ...content })}`;
  }
}
