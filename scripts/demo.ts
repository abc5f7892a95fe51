// Boots a real control plane on loopback, applies examples/ with kubectl, and shows what the webhook did.

import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { type ControlPlane, startControlPlane } from '../test/harness/control-plane.ts';
import { ROOT } from '../test/harness/paths.ts';
import { NEW } from '../test/harness/programs.ts';
import { installCrds, type Serving, startWebhook } from '../test/harness/usher.ts';

const example = (name: string): string => join(ROOT, 'examples', name);

function section(title: string, body: string): void {
  console.log(`\n== ${title}\n\n${body.trimEnd().replace(/^/gm, '   ')}`);
}

async function showChange(cluster: ControlPlane, name: string): Promise<void> {
  section(`Before: examples/${name}`, readFileSync(example(name), 'utf8'));
  const { code, stdout, stderr } = await cluster.kubectl(['create', '-f', example(name), '-o', 'json']);
  if (code) throw new Error(stderr);
  const { kind, metadata, spec } = JSON.parse(stdout);
  const { name: objectName, annotations, labels, ownerReferences } = metadata;
  const shown =
    kind === 'Job'
      ? {
          metadata: { name: objectName, annotations },
          spec: { template: { spec: { nodeSelector: spec.template.spec.nodeSelector } } },
        }
      : { metadata: { name: objectName, labels, ownerReferences }, spec };
  section(`After: the stored ${kind}, in part`, stringify(shown));
}

async function showRefusal(cluster: ControlPlane, title: string, args: string[]): Promise<void> {
  const { code, stderr } = await cluster.kubectl(args);
  if (!code) throw new Error(`${title} was admitted`);
  section(`Refused: ${title}`, stderr.replaceAll(ROOT, ''));
}

async function tour(cluster: ControlPlane, webhook: Serving): Promise<void> {
  await showChange(cluster, 'job.yaml');
  await showChange(cluster, 'taskgroup.yaml');
  await showRefusal(cluster, 'examples/taskgroup-typo.yaml', ['create', '-f', example('taskgroup-typo.yaml')]);
  await cluster.kubectl(['create', '-f', example('nodegroup.yaml')]);
  const { status } = parse(readFileSync(example('nodegroup.yaml'), 'utf8'));
  const patch = [
    'patch',
    'nodegroup',
    'workers',
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status }),
  ];
  await showRefusal(cluster, 'the status in examples/nodegroup.yaml', patch);
  const records = webhook.records().filter(({ dryRun }) => !dryRun);
  section(
    'The audit trail',
    records.map((each) => `${each.time} ${each.outcome.padEnd(8)} ${each.kind} ${each.name}`).join('\n'),
  );
}

console.log(`Starting etcd and kube-apiserver ${NEW} on loopback...`);
const cluster = await startControlPlane(NEW).catch(({ message }) => {
  console.error(message);
  process.exit(2);
});
let webhook: Serving | undefined;
async function cleanUp(): Promise<void> {
  await webhook?.stop();
  if (webhook) rmSync(webhook.dir, { recursive: true, force: true });
  await cluster.stop();
}
process.once('SIGINT', () => cleanUp().then(() => process.exit(130)));
try {
  await installCrds(cluster);
  const { code, stderr } = await cluster.kubectl(['create', '-f', example('facts.yaml')]);
  if (code) throw new Error(stderr);
  webhook = await startWebhook(cluster);
  await tour(cluster, webhook);
} finally {
  await cleanUp();
}
console.log('\nEverything is stopped and removed.');
