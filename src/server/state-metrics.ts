// Gauges that are read at each scrape.

import { Gauge, type Registry } from 'prom-client';
import { certificatesIn, expiryOf } from '../pki/inspect.ts';
import type { ServingPair } from '../pki/issue.ts';

interface LabelledGauge {
  name: string;
  help: string;
  label: string;
  /** Samples by label value. A label value that is no longer returned disappears from the scrape. */
  read(): Record<string, number>;
}

function report(registry: Registry, { name, help, label, read }: LabelledGauge): void {
  new Gauge({
    name,
    help,
    labelNames: [label],
    registers: [registry],
    collect() {
      this.reset();
      for (const [key, value] of Object.entries(read())) this.set({ [label]: key }, value);
    },
  });
}

export interface ServerState {
  version: string;
  clusterVersion(): string;
  pair(): ServingPair;
}

export function reportServer(registry: Registry, { version, clusterVersion, pair }: ServerState): void {
  const seconds = (pem: string): number[] => certificatesIn(pem).map((each) => expiryOf(each).getTime() / 1000);
  report(registry, {
    name: 'usher_build_info',
    help: 'The version of kube-usher.',
    label: 'version',
    read: () => ({ [version]: 1 }),
  });
  report(registry, {
    name: 'usher_cluster_version_info',
    help: 'The Kubernetes version that the rules assume.',
    label: 'version',
    read: () => ({ [clusterVersion()]: 1 }),
  });
  report(registry, {
    name: 'usher_certificate_expiry_timestamp_seconds',
    help: 'When the serving certificate, and the longest-lived CA, expire.',
    label: 'certificate',
    read() {
      const { cert, ca } = pair();
      return { serving: Math.min(...seconds(cert)), ...(ca && { ca: Math.max(...seconds(ca)) }) };
    },
  });
}

export interface ClusterHealth {
  ages(): Record<string, number>;
  isRegistered(): boolean;
  clockSkewSeconds(): number;
}

export function reportCluster(registry: Registry, { ages, isRegistered, clockSkewSeconds }: ClusterHealth): void {
  report(registry, {
    name: 'usher_facts_age_seconds',
    help: 'How long ago the API server last confirmed each kind of fact. Up to 30 s is normal.',
    label: 'fact',
    read: ages,
  });
  new Gauge({
    name: 'usher_clock_skew_seconds',
    help: "This replica's clock minus the API server's.",
    registers: [registry],
    collect() {
      this.set(clockSkewSeconds());
    },
  });
  new Gauge({
    name: 'usher_registered',
    help: '1 while both webhook configurations exist and call this webhook.',
    registers: [registry],
    collect() {
      this.set(Number(isRegistered()));
    },
  });
}
