import SemVer from 'semver/classes/semver.js';

export const OS_KEY = 'kubernetes.io/os';
const BETA_OS_KEY = 'beta.kubernetes.io/os';
export const OPERATING_SYSTEMS = ['linux', 'windows'] as const;
export const OS_KEYS: readonly string[] = [OS_KEY, BETA_OS_KEY];

export interface ClusterVersion {
  /** Without the leading `v`, with any vendor suffix. */
  text: string;
  semver: SemVer;
  /** The node label that names the OS at this version. */
  osKey: string;
}

// RKE's threshold. Both keys work from 1.14 on, and the API server warns about the beta one from 1.22 on.
const STABLE_OS_KEY_SINCE = new SemVer('1.22.0-rancher0');
const SPELLING = /^v?(\d+\.\d+)(\.\d+)?([-+].*)?$/i;

export function parseVersion(spelling: string): ClusterVersion | undefined {
  const [, minor, patch = '.0', suffix = ''] = SPELLING.exec(spelling.trim()) ?? [];
  if (!minor) return undefined;
  // EKS and GKE report a minor version such as `28+`.
  const text = minor + patch + (suffix === '+' ? '' : suffix);
  try {
    const semver = new SemVer(text, { loose: true });
    return { text, semver, osKey: semver.compare(STABLE_OS_KEY_SINCE) >= 0 ? OS_KEY : BETA_OS_KEY };
  } catch {
    return undefined;
  }
}

/** What commands assume when they have no cluster to ask. */
export const CURRENT_VERSION = parseVersion('1.34.3') as ClusterVersion;

export function lowestVersion(first: ClusterVersion, others: Iterable<ClusterVersion>): ClusterVersion {
  let lowest = first;
  for (const version of others) if (version.semver.compare(lowest.semver) < 0) lowest = version;
  return lowest;
}

/** Whether the cluster is at release `1.<minor>` or later, whatever its patch level and suffix. */
export function hasRelease({ semver }: ClusterVersion, minor: number): boolean {
  return semver.major > 1 || semver.minor >= minor;
}
