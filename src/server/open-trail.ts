import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { createTrail, type Trail, type TrailOptions } from '../audit/trail.ts';
import { openSinks, type SinkInputs } from './audit-sinks.ts';
import type { ServeOptions } from './options.ts';

export async function openTrail(
  flags: ServeOptions,
  inputs: SinkInputs,
  run: Pick<TrailOptions, 'signer' | 'clusterName' | 'now'>,
): Promise<Trail> {
  const { flushDrops, ...sinks } = await openSinks(flags, inputs);
  const trail = createTrail({ instance: `${hostname()}/${randomBytes(4).toString('hex')}`, ...sinks, ...run });
  return { ...trail, close: () => trail.close().then(flushDrops) };
}
