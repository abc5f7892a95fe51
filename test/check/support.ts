import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readManifests } from '../../src/manifest/manifests.ts';
import { sourceOf } from '../../src/manifest/source.ts';
import { ROOT, scratch } from '../harness/paths.ts';
import type { RunOptions } from '../harness/processes.ts';
import { usher } from '../harness/usher.ts';

export const HEAD = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n';

export function example(name: string) {
  return readFileSync(join(ROOT, 'examples', name), 'utf8');
}

export function documentsOf(text: string) {
  return readManifests(sourceOf('in.yaml', text));
}

export function objectsOf(text: string) {
  return JSON.parse(
    JSON.stringify(documentsOf(text).flatMap(({ manifests }) => manifests.map(({ object }) => object))),
  );
}

export function jsonStream(objects: unknown) {
  return [objects]
    .flat()
    .map((each) => JSON.stringify(each))
    .join('\n');
}

export function saved(content: unknown, name = 'saved.yaml') {
  const file = join(scratch(), name);
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : jsonStream(content));
  return file;
}

/** Runs `usher check` from the project's root, with text or objects on standard input. */
export function check(input: unknown, args: string[] = [], options?: RunOptions) {
  return usher(['check', '-', ...args], {
    input: typeof input === 'string' ? input : jsonStream(input),
    cwd: ROOT,
    ...options,
  });
}

export function recordsIn(stdout: string) {
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export function cronJob(name: string, spec: object, metadata = {}) {
  const jobTemplate = { metadata, spec };
  return { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name }, spec: { schedule: '0 3 * * *', jobTemplate } };
}

/** A Deployment, StatefulSet or DaemonSet. */
export function workload(kind: string, name: string, metadata = {}, pod = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'busybox' }], ...pod } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, ...metadata },
    spec: { selector: { matchLabels: labels }, template },
  };
}
