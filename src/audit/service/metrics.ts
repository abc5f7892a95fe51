import { Counter, Gauge, type Registry } from 'prom-client';
import type { Stored } from '../store/stored.ts';
import type { StoreStatus } from '../store/writer.ts';

export interface ServiceMetrics {
  stored(stored: Stored): void;
  unauthorized(): void;
}

/** For any server that has a store. */
export function reportStore(registry: Registry, status: () => StoreStatus): void {
  // A gauge without a value is left out, since a volume of 0 bytes would look full.
  const gauge = (name: string, help: string, read: (now: StoreStatus) => number | undefined): unknown =>
    new Gauge({
      name,
      help,
      registers: [registry],
      collect() {
        const value = read(status());
        if (value === undefined) this.remove();
        else this.set(value);
      },
    });
  gauge('usher_audit_store_up', 'Whether the store takes records.', ({ trouble }) => Number(!trouble));
  gauge('usher_audit_retention_failing', "Whether retention's last pass failed.", (now) =>
    Number(now.retentionTrouble !== undefined),
  );
  gauge('usher_audit_volume_size_bytes', "The size of an SQLite store's volume.", ({ volume }) => volume?.sizeBytes);
  gauge(
    'usher_audit_volume_available_bytes',
    'The room left on it for records.',
    ({ volume }) => volume?.availableBytes,
  );
}

export function createServiceMetrics(registry: Registry): ServiceMetrics {
  const registers = [registry];
  const records = new Counter({
    name: 'usher_audit_store_records_total',
    help: 'Records that the audit service received, by what became of them.',
    labelNames: ['result'],
    registers,
  });
  const unauthorized = new Counter({
    name: 'usher_audit_unauthorized_total',
    help: 'Requests to the audit service without the right key.',
    registers,
  });

  function stored({ added = 0, duplicates = 0, conflicts = 0, refused = 0 }: Partial<Stored>): void {
    const counts = { stored: added, duplicate: duplicates, conflict: conflicts, refused };
    for (const [result, count] of Object.entries(counts)) records.inc({ result }, count);
  }
  stored({});
  return { stored, unauthorized: () => unauthorized.inc() };
}
