import { at, listAt, textAt } from '../kube/json.ts';
import { type GroupKind, type Resource, sameKind } from '../kube/kinds.ts';
import { type ClusterVersion, parseVersion } from '../kube/version.ts';
import { BUILTIN_RESOURCES } from '../policy/builtin/index.ts';
import type { Api, CallOptions } from './api.ts';

export async function serverVersion(api: Api): Promise<ClusterVersion> {
  const spelling = textAt(await api.call('GET', '/version'), ['gitVersion']) ?? '';
  const version = parseVersion(spelling);
  if (!version) throw new Error(`the API server's version is ${JSON.stringify(spelling)}; set --cluster-version`);
  return version;
}

/** The resource that serves a kind, in the most preferred version that has it. */
export async function discover(
  api: Api,
  { group, kind }: GroupKind,
  options?: CallOptions,
): Promise<Resource | undefined> {
  const known = BUILTIN_RESOURCES.find((each) => sameKind(each, { group, kind }));
  if (known) return known;
  const base = group ? `/apis/${group}` : '/api';
  const versions = group
    ? listAt(await api.find(base, options), ['versions']).map((each) => textAt(each, ['version']) ?? '')
    : ['v1'];
  for (const version of versions) {
    const found = listAt(await api.find(`${base}/${version}`, options), ['resources']).find(
      (each) => at(each, ['kind']) === kind && !textAt(each, ['name'])?.includes('/'),
    );
    const plural = textAt(found, ['name']);
    if (plural) return { group, version, kind, plural, namespaced: at(found, ['namespaced']) === true };
  }
  return undefined;
}
