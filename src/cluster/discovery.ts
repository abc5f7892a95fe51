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

/** The resources of one version of a group, without subresources. None if it is not served. */
export async function servedResources(
  api: Api,
  { group, version }: Pick<Resource, 'group' | 'version'>,
  options?: CallOptions,
): Promise<Resource[]> {
  const list = await api.find(group ? `/apis/${group}/${version}` : `/api/${version}`, options);
  return listAt(list, ['resources']).flatMap((each) => {
    const [kind = '', plural = ''] = [textAt(each, ['kind']), textAt(each, ['name'])];
    return plural.includes('/')
      ? []
      : [{ group, version, kind, plural, namespaced: at(each, ['namespaced']) === true }];
  });
}

/** The first resource of a group that fits, in the most preferred version that has one. */
export async function findResource(
  api: Api,
  group: string,
  fits: (resource: Resource) => boolean,
  options?: CallOptions,
): Promise<Resource | undefined> {
  const versions = group
    ? listAt(await api.find(`/apis/${group}`, options), ['versions']).map((each) => textAt(each, ['version']) ?? '')
    : ['v1'];
  for (const version of versions) {
    const found = (await servedResources(api, { group, version }, options)).find(fits);
    if (found) return found;
  }
  return undefined;
}

/** The resource that serves a kind. */
export async function discover(api: Api, kind: GroupKind, options?: CallOptions): Promise<Resource | undefined> {
  const fits = (each: Resource): boolean => sameKind(each, kind);
  return BUILTIN_RESOURCES.find(fits) ?? findResource(api, kind.group, fits, options);
}
