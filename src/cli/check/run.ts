import { webhookFor } from '../../check/api-server.ts';
import { factsOf, type LiveCluster } from '../../check/cluster-state.ts';
import { identityOf, isChanged, isDenied, judge, type Result } from '../../check/evaluate.ts';
import { reportNotes } from '../../check/locate.ts';
import { recordOutput } from '../../check/records.ts';
import { sarifOutput } from '../../check/sarif.ts';
import { yamlOutput } from '../../check/yaml.ts';
import type { ClusterState } from '../../kube/cluster-state.ts';
import { printable } from '../../kube/format.ts';
import { familyOf, OPERATION, sameKind } from '../../kube/kinds.ts';
import { documentsIn, filesIn, readObjects } from '../../manifest/files.ts';
import type { Manifest, ManifestDocument } from '../../manifest/manifests.ts';
import { readStandardInput, STANDARD_INPUT } from '../../manifest/text-file.ts';
import type { Settings } from '../../policy/settings.ts';
import { ExitCode } from '../exit-codes.ts';
import { printAll } from '../output/print-all.ts';
import { remark } from '../output/terminal.ts';
import { diffOutput } from './diff-output.ts';
import { type CheckFlags, settingsOf } from './flags.ts';

async function readInputs(paths: readonly string[], { recursive }: CheckFlags): Promise<ManifestDocument[]> {
  const piped = paths.includes('-') ? await readStandardInput() : '';
  const files = new Set(paths.flatMap((path) => (path === '-' ? [path] : filesIn(path, recursive))));
  const documents = [...files].flatMap((file) =>
    file === '-' ? documentsIn(STANDARD_INPUT, piped) : documentsIn(file),
  );
  // A renderer that failed earlier in a pipe must not look like a clean result.
  if (documents.some(({ value }) => value !== null)) return documents;
  const advice = files.size || recursive ? '' : '; add --recursive to read subfolders';
  throw new Error(printable(`${paths.join(', ').replace(/^-$/, STANDARD_INPUT)}: no manifest found${advice}`));
}

async function openLive(flags: CheckFlags): Promise<LiveCluster | undefined> {
  if (flags.context && !flags.kubeconfig) throw new Error('--context needs --kubeconfig');
  return flags.kubeconfig ? (await import('./live-cluster.ts')).liveCluster(flags.kubeconfig, flags) : undefined;
}

async function judgeAll(manifests: readonly Manifest[], flags: CheckFlags, settings: Settings): Promise<Result[]> {
  const old = readObjects(flags.old ?? []);
  const live = await openLive(flags);
  const facts = factsOf(
    manifests.map(({ object }) => object),
    flags,
    live,
  );
  let lacksOperation = false;
  const owner: ClusterState['owner'] = async (query, asker) => {
    const lookup = await facts.owner(query, asker);
    lacksOperation ||= lookup.state === 'missing' && sameKind(query, OPERATION);
    return lookup;
  };
  const requester = { username: flags.user, namespace: flags.namespace ?? live?.namespace ?? 'default' };
  const earlier = new Map(old.map((object) => [identityOf(object, requester), object]));
  const scene = { webhook: webhookFor(settings, { ...facts, owner }), flags, requester, earlier };

  const results: Result[] = [];
  for (const manifest of manifests) {
    lacksOperation = false;
    const result = await judge(manifest, scene);
    if (result)
      results.push({ ...result, lacksOperation: lacksOperation && familyOf(result.request.kind) === 'TaskGroup' });
  }
  live?.close();
  return results;
}

export async function check(paths: string[], flags: CheckFlags): Promise<void> {
  const settings = settingsOf(flags);
  const documents = await readInputs(paths, flags);
  const manifests = documents.flatMap((document) => document.manifests);
  const results = await judgeAll(manifests, flags, settings);
  const failOnChange = flags.failOnChange === true;
  // Set before printing, so that it also holds when the reader leaves early.
  if (results.some((result) => isDenied(result) || (failOnChange && isChanged(result))))
    process.exitCode = ExitCode.findings;

  if (flags.output === 'yaml' && flags.objects && !flags.trustUids) {
    remark('Uids from --objects are left for the webhook to fill; --trust-uids writes them.');
  }
  if (flags.output === 'json' || flags.output === 'sarif') results.forEach(reportNotes);
  const outputs = {
    diff: () => diffOutput(results, manifests.length),
    yaml: () => yamlOutput(documents, results),
    json: () => recordOutput(results, settings.hash),
    sarif: () => sarifOutput(results, failOnChange),
  };
  await printAll(outputs[flags.output]());
}
