// One Linux and one Windows node. The Windows node is the emptier, so the scheduler picks it whenever it may.

import { node } from '../harness/objects.ts';
import { merged } from './workloads.ts';

export const LINUX = 'lin-1';
export const WINDOWS = 'win-1';
export const WINDOWS_RESOURCE = 'example.com/windows-licence';
export const WINDOWS_IMAGE = 'registry.example.com/shop/legacy:7';

export const linuxNode = (name = LINUX, taints: object[] = []) =>
  merged(node(name, 'linux', { labels: { pool: 'general' }, taints }), {
    status: { allocatable: { cpu: '2', memory: '2Gi' } },
  });

export const windowsNode = (taints: object[] = []) =>
  merged(node(WINDOWS, 'windows', { labels: { pool: 'win' }, taints }), {
    status: {
      capacity: { cpu: '1M', memory: '1Pi', [WINDOWS_RESOURCE]: '1k' },
      allocatable: { cpu: '1M', memory: '1Pi', [WINDOWS_RESOURCE]: '1k' },
      images: [{ names: [WINDOWS_IMAGE], sizeBytes: 1000 }],
    },
  });

export const MIXED = [linuxNode(), windowsNode()];
