// Options that several commands share.

import { InvalidArgumentError, Option } from 'commander';
import { isDnsSubdomain } from '../kube/metadata.ts';
import { type ClusterVersion, parseVersion } from '../kube/version.ts';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function kubeconfigOption(
  description = 'the cluster to use (default: KUBECONFIG, else ~/.kube/config)',
): Option {
  return new Option('--kubeconfig <file>', description);
}

export function contextOption(): Option {
  return new Option('--context <name>', "the kubeconfig's context to use");
}

export function clusterVersionOption(description: string): Option {
  return new Option('--cluster-version <version>', description).argParser((spelling): ClusterVersion => {
    const version = parseVersion(spelling);
    if (!version)
      throw new InvalidArgumentError('Expected a Kubernetes version, such as 1.34.3 or v1.22.4-rancher1-1.');
    return version;
  });
}

export function parseNamespace(value: string): string {
  if (!isDnsSubdomain(value) || value.includes('.'))
    throw new InvalidArgumentError('Expected the name of a namespace.');
  return value;
}
