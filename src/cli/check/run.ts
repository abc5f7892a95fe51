import { check } from '../../check/check.ts';
import { readInputs, requireManifest } from '../../check/inputs.ts';
import { judgedTargets, meetsPolicy } from '../../check/judged-kinds.ts';
import { notesOf } from '../../check/locate.ts';
import { recordOutput } from '../../check/records.ts';
import { isFailure, type Result } from '../../check/result.ts';
import { sarifOutput } from '../../check/sarif.ts';
import { yamlOutput } from '../../check/yaml.ts';
import { readObjects } from '../../manifest/files.ts';
import type { ManifestDocument } from '../../manifest/manifests.ts';
import type { PolicySet } from '../../policy/compile.ts';
import { ExitCode } from '../exit-codes.ts';
import { printAll, remark } from '../output/terminal.ts';
import { VERSION } from '../version.ts';
import { diffOutput } from './diff.ts';
import { type CheckFlags, DEFAULT_WEBHOOK_NAMESPACE, policiesOf } from './flags.ts';
import type { LiveCluster } from './live-cluster.ts';

async function openLive(flags: CheckFlags): Promise<LiveCluster | undefined> {
  if (flags.context && !flags.kubeconfig) throw new Error('--context needs --kubeconfig');
  return flags.kubeconfig ? (await import('./live-cluster.ts')).liveCluster(flags.kubeconfig, flags) : undefined;
}

/** Names each file that is left out. A file that should have been judged fails the check, whatever the rest says. */
async function inputsOf(paths: string[], flags: CheckFlags, policies: PolicySet): Promise<ManifestDocument[]> {
  const needsEveryObject = flags.output === 'yaml';
  const inputs = await readInputs(paths, {
    ...flags,
    needsEveryObject,
    judged: judgedTargets(policies),
  });
  for (const cause of inputs.skipped) remark(`Skipped ${cause}`);
  for (const cause of inputs.broken) remark(`usher: ${cause}`);
  if (inputs.broken.length) process.exitCode = ExitCode.error;
  if (inputs.broken.length && needsEveryObject)
    throw new Error('no YAML is printed, since part of it would be missing');
  requireManifest(inputs, paths, flags.recursive);
  return inputs.documents;
}

/** What the chosen output leaves out, or has no place for. */
function remarkOnOutput(paths: string[], flags: CheckFlags, results: readonly Result[]): void {
  if (flags.output === 'yaml' && !flags.trustUids && flags.objects)
    remark('Uids from --objects are left for the webhook to fill; --trust-uids writes them.');
  if (flags.output === 'sarif' && paths.includes('-') && !flags.stdinFilename)
    remark('Results for piped input name no file; --stdin-filename gives a code host one to show them on.');
  if (flags.output === 'json' || flags.output === 'sarif') results.flatMap(notesOf).forEach(remark);
}

export async function runCheck(paths: string[], flags: CheckFlags): Promise<void> {
  const live = await openLive(flags);
  const { policies, webhookNamespace } = live?.setup ?? {
    policies: await policiesOf(flags),
    webhookNamespace: flags.webhookNamespace ?? DEFAULT_WEBHOOK_NAMESPACE,
  };
  const documents = await inputsOf(paths, flags, policies);
  const manifests = documents.flatMap((document) => document.manifests);
  const [old, objects] = [flags.old && readObjects(flags.old), readObjects(flags.objects ?? [])];
  const namespace = flags.namespace ?? live?.namespace ?? 'default';
  const distrustUids = flags.output === 'yaml' && !flags.trustUids;
  const options = { ...flags, policies, webhookNamespace, old, objects, namespace, distrustUids, live: live?.source };
  const { results, version } = await check(manifests, { ...options, discover: live?.discover });
  live?.close();
  // Set before printing, so that it also holds when the reader leaves early.
  if (results.some((result) => isFailure(result, flags))) process.exitCode ??= ExitCode.findings;

  if (!live && !flags.clusterVersion)
    remark(`Assuming Kubernetes ${version.text}; set another with --cluster-version.`);
  if (results.some(({ calls }) => calls.some(({ request }) => meetsPolicy(request, policies))))
    remark("Policies see each manifest as written, without the server's defaults.");
  remarkOnOutput(paths, flags, results);
  const outputs = {
    diff: () => diffOutput(results, manifests.length),
    yaml: () => yamlOutput(documents, results, remark),
    json: () => recordOutput(results, policies.hash),
    sarif: () => sarifOutput(results, { ...flags, version: VERSION, rules: policies.rules }),
  };
  await printAll(outputs[flags.output]());
}
