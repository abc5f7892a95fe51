import { snapshotSource } from '../../cluster/snapshot-source.ts';
import { clusterState } from '../../cluster/state.ts';
import { printable } from '../../kube/format.ts';
import { policyReports } from '../../scan/policy-report.ts';
import { findingsOf, type ScanReport, scan } from '../../scan/scanner.ts';
import { policiesOf, type WebhookFlags } from '../check/flags.ts';
import { openCluster } from '../cluster-access.ts';
import { ExitCode } from '../exit-codes.ts';
import { printAll, progressLine, remark } from '../output/terminal.ts';
import { tableOutput } from './table.ts';

export interface ScanFlags extends WebhookFlags {
  output: 'table' | 'json' | 'policyreport';
}

function* jsonOutput(report: ScanReport, clusterVersion: string): Generator<string> {
  const head = { clusterVersion, scanned: report.scanned, unread: [...report.unread.values()] };
  yield `${printable(JSON.stringify(head)).slice(0, -1)},"findings":[`;
  for (const [index, finding] of findingsOf(report).entries()) {
    yield `${index ? ',' : ''}\n${printable(JSON.stringify(finding))}`;
  }
  yield '\n]}\n';
}

export async function runScan(flags: ScanFlags): Promise<void> {
  const policies = policiesOf(flags);
  const api = openCluster(flags);
  const unread: ScanReport['unread'] = new Map();
  const source = await snapshotSource(api, {
    version: flags.clusterVersion,
    reviewAccess: false,
    onForbidden: (resource, consequence) => unread.set(resource, { resource, cause: 'forbidden', consequence }),
  });
  const cluster = await clusterState(source, flags.clusterVersion);
  const progress = progressLine();
  const report = await scan({ ...flags, api, policies, cluster, onProgress: progress.update }, unread).finally(
    progress.clear,
  );
  api.close();

  if (findingsOf(report).some(({ result }) => result === 'fail')) process.exitCode = ExitCode.findings;
  for (const { resource, cause, consequence } of report.unread.values()) {
    remark(
      cause === 'absent'
        ? `This cluster has no CRD for ${resource}.`
        : `You may not read ${resource}, so ${consequence}.`,
    );
  }
  const outputs = {
    table: () => tableOutput(report),
    json: () => jsonOutput(report, cluster.version().text),
    policyreport: () => policyReports(report, remark),
  };
  await printAll(outputs[flags.output]());
}
