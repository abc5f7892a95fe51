import { check } from '../../check/check.ts';
import { isChanged, isDenied } from '../../check/evaluate.ts';
import { notesOf } from '../../check/locate.ts';
import { recordOutput } from '../../check/records.ts';
import { sarifOutput } from '../../check/sarif.ts';
import { yamlOutput } from '../../check/yaml.ts';
import { printable } from '../../kube/format.ts';
import { documentsIn, filesIn, readObjects } from '../../manifest/files.ts';
import type { ManifestDocument } from '../../manifest/manifests.ts';
import { readStandardInput, STANDARD_INPUT } from '../../manifest/text-file.ts';
import { ExitCode } from '../exit-codes.ts';
import { printAll, remark } from '../output/terminal.ts';
import { VERSION } from '../version.ts';
import { diffOutput } from './diff.ts';
import { type CheckFlags, policiesOf } from './flags.ts';
import type { LiveCluster } from './live-cluster.ts';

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

export async function runCheck(paths: string[], flags: CheckFlags): Promise<void> {
  const policies = policiesOf(flags);
  const documents = await readInputs(paths, flags);
  const manifests = documents.flatMap((document) => document.manifests);
  const [old, objects] = [flags.old && readObjects(flags.old), readObjects(flags.objects ?? [])];
  const live = await openLive(flags);
  const namespace = flags.namespace ?? live?.namespace ?? 'default';
  const distrustUids = flags.output === 'yaml' && !flags.trustUids;
  const options = { ...flags, policies, old, objects, namespace, distrustUids, live: live?.source };
  const { results, version } = await check(manifests, options);
  live?.close();
  if (!live && !flags.clusterVersion)
    remark(`Assuming Kubernetes ${version.text}; set another with --cluster-version.`);
  const failOnChange = flags.failOnChange === true;
  // Set before printing, so that it also holds when the reader leaves early.
  if (results.some((result) => isDenied(result) || (failOnChange && isChanged(result))))
    process.exitCode = ExitCode.findings;

  if (distrustUids && flags.objects) {
    remark('Uids from --objects are left for the webhook to fill; --trust-uids writes them.');
  }
  if (flags.output === 'json' || flags.output === 'sarif') results.flatMap(notesOf).forEach(remark);
  const outputs = {
    diff: () => diffOutput(results, manifests.length),
    yaml: () => yamlOutput(documents, results, remark),
    json: () => recordOutput(results, policies.hash),
    sarif: () => sarifOutput(results, { version: VERSION, rules: policies.rules }, failOnChange),
  };
  await printAll(outputs[flags.output]());
}
