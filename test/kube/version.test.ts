import { expect, test } from 'vitest';
import { parseVersion } from '../../src/kube/version.ts';
import { BETA_OS, OS } from '../harness/objects.ts';

test.each([
  'v1.21.14-rancher1-1',
  'v1.21.14+k3s1',
  '1.21',
  'v1.22.0-alpha.1',
  'v1.22.0-eks-1',
  'v1.22.0-rancher',
  '1.9.0',
])('%s uses the beta key', (text) => {
  expect(parseVersion(text)?.osKey).toBe(BETA_OS);
});

test.each([
  'v1.22.0-rancher0',
  'v1.22.0-rc.0',
  'v1.22.4-rancher1-1',
  'v1.28.5-eks-5e0fdde',
  'v1.29.1-gke.1589017',
  'v1.28.5-gke.0100',
  'v1.27.3+k3s1',
  'v1.34.0-rc1+rke2r1',
  '1.22',
  '1.28+',
  ' 1.22.4 ',
])('%s uses the stable key', (text) => {
  expect(parseVersion(text)?.osKey).toBe(OS);
});

test.each(['', '1', 'latest', '1.x', '1.22.4.1', '1.22.4-!'])('%j is no version', (text) => {
  expect(parseVersion(text)).toBeUndefined();
});
