import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { get } from './cluster-suite.ts';
import type { ControlPlane } from './control-plane.ts';
import { objectPath } from './objects.ts';

/** `kubectl create`, which must succeed. Gives the stored object and what kubectl printed besides. */
export async function kubectlCreate(cluster: ControlPlane, object: object, ...args: string[]) {
  const { code, stdout, stderr } = await cluster.kubectl(['create', '-f', '-', '-o', 'json', ...args], object);
  if (code) throw new Error(stderr);
  return { stored: JSON.parse(stdout), stderr };
}

/** Replaces a status through kubectl. `--raw` works where `--subresource` does not exist yet. */
export async function kubectlStatus(cluster: ControlPlane, object, status: object) {
  const body = { ...(await get(cluster, object)), status };
  return cluster.kubectl(['replace', '--raw', `${objectPath(object)}/status`, '-f', '-'], body);
}

export function readYaml(file: string) {
  return parseAllDocuments(readFileSync(file, 'utf8'))
    .map((document) => document.toJS())
    .filter(Boolean);
}
