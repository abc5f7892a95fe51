import { snapshotSource } from '../../cluster/snapshot-source.ts';
import { clusterState } from '../../cluster/state.ts';
import { printable } from '../../kube/format.ts';
import { policyReports } from '../../scan/policy-report.ts';
import { findingsOf, type ScanReport } from '../../scan/report.ts';
import { scan } from '../../scan/scanner.ts';
import type { WebhookFlags } from '../check/flags.ts';
import { installedSetup } from '../check/installed.ts';
import { openCluster } from '../cluster-access.ts';
import { ExitCode } from '../exit-codes.ts';
import { printAll, progressLine, remark } from '../output/terminal.ts';
import { tableOutput } from './table.ts';

export interface ScanFlags extends WebhookFlags {
  output: 'table' | 'json' | 'policyreport' | 'openreports';
}

function* jsonOutput(report: ScanReport, clusterVersion: string): Generator<string> {
  const head = {
    clusterVersion,
    scanned: report.scanned,
    unread: [...report.unread.values()],
    unjudged: report.unjudged,
  };
  yield `${printable(JSON.stringify(head)).slice(0, -1)},"findings":[`;
  for (const [index, finding] of findingsOf(report).entries()) {
    yield `${index ? ',' : ''}\n${printable(JSON.stringify(finding))}`;
  }
  yield '\n]}\n';
}

export async function runScan(flags: ScanFlags): Promise<void> {
  const api = openCluster(flags);
  const setup = await installedSetup(api, flags);
  const unread: ScanReport['unread'] = new Map();
  const source = await snapshotSource(api, {
    version: flags.clusterVersion,
    reviewAccess: false,
    onForbidden: (resource, consequence) => unread.set(resource, { resource, cause: 'forbidden', consequence }),
  });
  const cluster = await clusterState(source, flags.clusterVersion);
  const progress = progressLine();
  const report = await scan({ ...flags, ...setup, api, cluster, onProgress: progress.update }, unread).finally(
    progress.clear,
  );
  api.close();

  if (report.unscanned.length) process.exitCode = ExitCode.error;
  else if (findingsOf(report).some(({ result }) => result === 'fail' || flags.failOnWarning))
    process.exitCode = ExitCode.findings;
  for (const { resource, cause, consequence } of report.unread.values()) {
    if (cause === 'forbidden') remark(`You may not read ${resource}, so ${consequence}.`);
  }
  for (const { rule, needs } of report.unjudged) {
    remark(`${rule} is not judged: it reads the ${needs.join(' and the ')}, which only a write has.`);
  }
  const outputs = {
    table: () => tableOutput(report),
    json: () => jsonOutput(report, cluster.version().text),
    policyreport: () => policyReports(report, 'policyreport', remark),
    openreports: () => policyReports(report, 'openreports', remark),
  };
  await printAll(outputs[flags.output]());
}
