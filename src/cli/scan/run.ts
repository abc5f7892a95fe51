import { webhookFor } from '../../check/api-server.ts';
import { type Api, hasStatus } from '../../cluster/api.ts';
import { snapshotFacts } from '../../cluster/snapshot-facts.ts';
import { printable } from '../../kube/format.ts';
import { policyReports } from '../../scan/policy-report.ts';
import { findingsOf, type Survey, walkCluster } from '../../scan/scanner.ts';
import { settingsOf, type WebhookFlags } from '../check/flags.ts';
import { openCluster } from '../cluster-access.ts';
import { ExitCode } from '../exit-codes.ts';
import { printAll } from '../output/print-all.ts';
import { remark } from '../output/terminal.ts';
import { tableOutput } from './table-output.ts';

export interface ScanFlags extends WebhookFlags {
  output: 'table' | 'json' | 'policyreport';
}

/** A list in a misspelt namespace is empty, which would pass for a clean result. */
async function requireNamespace(api: Api, name: string): Promise<void> {
  try {
    await api.call('GET', `/api/v1/namespaces/${name}`);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
}

function* jsonOutput(survey: Survey, clusterVersion: string): Generator<string> {
  const head = { clusterVersion, scanned: survey.scanned, unread: [...survey.unread.values()] };
  yield `${printable(JSON.stringify(head)).slice(0, -1)},"findings":[`;
  for (const [index, finding] of findingsOf(survey).entries()) {
    yield `${index ? ',' : ''}\n${printable(JSON.stringify(finding))}`;
  }
  yield '\n]}\n';
}

export async function scan(flags: ScanFlags): Promise<void> {
  const settings = settingsOf(flags);
  const api = openCluster(flags);
  const survey: Survey = { scanned: {}, tallies: new Map(), unread: new Map() };
  if (flags.namespace) await requireNamespace(api, flags.namespace);
  const facts = await snapshotFacts(api, {
    version: flags.clusterVersion,
    reviewAccess: false,
    onForbidden: (resource, consequence) => survey.unread.set(resource, { resource, cause: 'forbidden', consequence }),
  });
  await walkCluster({ api, flags, survey, inspector: { webhook: webhookFor(settings, facts), facts, settings } });
  api.close();

  if (findingsOf(survey).some(({ result }) => result === 'fail')) process.exitCode = ExitCode.findings;
  for (const { resource, cause, consequence } of survey.unread.values()) {
    remark(
      cause === 'absent'
        ? `This cluster has no CRD for ${resource}.`
        : `You may not read ${resource}, so ${consequence}.`,
    );
  }
  const outputs = { table: tableOutput, json: jsonOutput, policyreport: policyReports };
  await printAll(outputs[flags.output](survey, facts.version().text));
}
