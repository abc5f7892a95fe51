import { fileLogs } from '../../audit/read/file-logs.ts';
import type { Logs } from '../../audit/read/log.ts';
import { type Reading, readingRemarks, yieldedNothing } from '../../audit/read/reading.ts';
import { ExitCode } from '../exit-codes.ts';
import { remark } from '../output/terminal.ts';
import type { SourceFlags } from './options.ts';

/** The files that the flags name, or else the logs of the webhook's pods. */
export async function openLogs(flags: SourceFlags): Promise<Logs> {
  const { file, follow, webhookNamespace: namespace = 'kube-usher' } = flags;
  if (file) return fileLogs(file);
  const { openCluster } = await import('../cluster-access.ts');
  const { podLogs } = await import('../../audit/read/pod-logs.ts');
  return podLogs({ connect: () => openCluster(flags), namespace, follow, remark });
}

/** A log that broke off, or a file that yielded nothing, fails the command after the rest has been printed. */
export function reportReadings(readings: readonly Reading[], takesApiEvents: boolean): void {
  for (const reading of readings) readingRemarks(reading, takesApiEvents).forEach(remark);
  const failed = (reading: Reading): unknown => reading.failure || yieldedNothing(reading, takesApiEvents);
  if (readings.some(failed)) process.exitCode = ExitCode.error;
}
